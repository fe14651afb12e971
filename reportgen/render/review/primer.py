"""One page on Shapley values, for a reviewer who has not met them."""

from reportgen.render.document import (
    Block,
    Bullets,
    Heading,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import fixed
from reportgen.render.review.view import ReviewView


def section(view: ReviewView) -> Section:
    words, game = view.words, view.review.primer
    payoffs = [
        words("primer.payoff", players="+".join(coalition), value=fixed(value, 0))
        for coalition, value in game.payoffs.items()
        if coalition
    ]

    orders = [", ".join(filter(str.isalpha, order)) for order in game.orders]
    amounts = [*game.orders.values(), game.values]
    columns = [TableColumn(words("primer.order"), [*orders, words("primer.mean")])]
    for player in game.values:
        cells = [fixed(added[player], 0) for added in amounts]
        columns.append(NumberColumn(words("primer.adds", player=player), cells))
    totals = [fixed(sum(added.values()), 0) for added in amounts]
    blocks: list[Block] = [
        Paragraph(words("primer.game", payoffs=words("list.comma").join(payoffs))),
        TableBlock(words("primer.table"), [*columns, NumberColumn(words("primer.total"), totals)]),
        Paragraph(words("primer.model")),
        Heading(words("primer.questions")),
        Bullets([words(f"primer.{key}") for key in ("attributes", "relies", "needs")]),
        Heading(words("primer.not_cause")),
        Bullets([words(f"primer.{key}") for key in ("confounding", "reversed")]),
    ]
    return Section(blocks, appendix=True, html_only=True)
