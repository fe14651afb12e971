import numpy as np
import pytest

from reportgen.errors import ConfigError
from reportgen.studies.experiment.formula import parse_formula

A, B, C = np.random.default_rng(0).standard_normal((3, 50))
COLUMNS = {"a": A, "b": B, "c": C}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a**2 + 3*b/2 - +c", -(A**2) + 1.5 * B - C),
        ("(a > 0) + (b > 0) - (c <= 0)", 1.0 * (A > 0) + (B > 0) - (C <= 0)),
        ("xor(a > 0, b > 0)", A * B < 0),
        ("where(a < b, sin(pi*c), max(a, 0))", np.where(A < B, np.sin(np.pi * C), A.clip(0))),
        ("  a +\n  log(abs(b))\n", A + np.log(np.abs(B))),
    ],
)
def test_a_formula_means_what_it_does_in_numpy(text, expected):
    np.testing.assert_allclose(parse_formula(text).evaluate(COLUMNS), expected)


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("k*(a + b - c)/2", {("a",), ("b",), ("c",)}),
        ("a - (b*c - a) + c*b", {("a",), ("b", "c")}),
        ("-(a + b) * (k + 1)", {("a",), ("b",)}),
        ("k / (a + b)", {("a", "b")}),
        ("(a + b) * c", {("a", "b", "c")}),
    ],
)
def test_terms_are_small_and_add_up_to_the_formula(text, features):
    formula = parse_formula(text)
    terms = formula.terms(COLUMNS, {"k": 3.0})
    total = sum(term(*(COLUMNS[name] for name in names)) for names, term in terms.items())
    assert set(terms) == features
    np.testing.assert_allclose(total, formula.evaluate(COLUMNS | {"k": 3.0}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.real", "cannot hold 'a.real'"),
        ("a[0]", "cannot hold"),
        ("(lambda: 1)()", "cannot hold"),
        ("'text'", "cannot hold"),
        ("a ^ 2", r"\*\* for a power"),
        ("0 < a < 1", "one comparison at a time"),
        ("print(a)", "unknown function 'print'"),
        ("sine(a)", "Did you mean 'sin'"),
        ("sin(a, b)", "takes 1"),
        ("y = 3*a", "only the right-hand side"),
        ("3a", "cannot be read"),
        ("", "cannot be read"),
        ("1" * 400, "cannot be read"),
        ("-" * 3000 + "a", "nests more than"),
        ("a+" * 1500 + "a", "nests more than"),
        ("a+" * 5000 + "a", "limit is 4,000"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_but_bounded_arithmetic_is_refused(text, message):
    with pytest.raises(ConfigError, match=message):
        parse_formula(text)


def test_a_huge_power_overflows_at_once():
    assert parse_formula("9**9**9**9").evaluate({}) == np.inf


def test_the_longest_sum_allowed_is_evaluated_and_split():
    formula = parse_formula("+".join(["a"] * 200))
    np.testing.assert_allclose(formula.terms(COLUMNS, {})["a",](A), formula.evaluate(COLUMNS))
