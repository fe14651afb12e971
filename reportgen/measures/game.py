"""Shapley values by their definition, for the small game in the report's primer."""

from collections.abc import Mapping
from itertools import permutations
from statistics import fmean
from types import MappingProxyType

from reportgen.record.review import Game

PRIMER_PAYOFFS = MappingProxyType(
    {"A": 20.0, "B": 20.0, "C": 20.0, "AB": 60.0, "AC": 110.0, "BC": 100.0, "ABC": 120.0}
)


def solve_game(payoffs: Mapping[str, float]) -> Game:
    """Average what each player adds over every order of joining."""
    players = max(payoffs, key=len)

    def worth(coalition: tuple[str, ...]) -> float:
        return payoffs["".join(sorted(coalition))] if coalition else 0.0

    orders = {
        "".join(order): {
            player: worth(order[: place + 1]) - worth(order[:place])
            for place, player in enumerate(order)
        }
        for order in permutations(players)
    }
    values = {player: fmean(added[player] for added in orders.values()) for player in players}
    return Game(payoffs=dict(payoffs), orders=orders, values=values)
