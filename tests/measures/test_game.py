from reportgen.measures.game import PRIMER_PAYOFFS, solve_game


def test_the_primers_game_has_the_textbook_values():
    game = solve_game(PRIMER_PAYOFFS)
    assert game.values == {"A": 35, "B": 30, "C": 55}
    assert game.orders["BCA"] == {"B": 20, "C": 80, "A": 20}
