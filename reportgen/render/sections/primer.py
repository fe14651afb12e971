"""One page on Shapley values, for a reviewer who has not met them."""

from reportgen.render.document import (
    Badge,
    Block,
    Bullets,
    Column,
    Heading,
    Paragraph,
    Section,
    Table,
    text_column,
)
from reportgen.render.numbers import fixed
from reportgen.render.views import ReviewView


def primer(view: ReviewView) -> Section:
    words, game = view.words, view.review.primer
    players = list(game.values)
    payoffs = [
        words("primer.payoff", players="+".join(coalition), value=fixed(value, 0))
        for coalition, value in game.payoffs.items()
        if coalition
    ]

    def row(label: str, amounts: dict[str, float]) -> list[str | Badge]:
        return [label, *(fixed(amounts[p], 0) for p in players), fixed(sum(amounts.values()), 0)]

    rows = [
        row(", ".join(filter(str.isalpha, order)), added) for order, added in game.orders.items()
    ]
    columns = [
        text_column(words("primer.order")),
        *(Column(words("primer.adds", player=player)) for player in players),
        Column(words("primer.total")),
    ]
    blocks: list[Block] = [
        Paragraph(words("primer.game", payoffs=words("list.comma").join(payoffs))),
        Table(words("primer.table"), columns, [*rows, row(words("primer.mean"), game.values)]),
        Paragraph(words("primer.model")),
        Heading(words("primer.questions")),
        Bullets([words(f"primer.{key}") for key in ("attributes", "relies", "needs")]),
        Heading(words("primer.not_cause")),
        Bullets([words(f"primer.{key}") for key in ("confounding", "reversed")]),
    ]
    return Section("primer", words("primer.title"), "", blocks, appendix=True)
