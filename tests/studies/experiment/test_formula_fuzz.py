import time
from collections import Counter

import numpy as np

from reportgen.errors import ConfigError
from reportgen.studies.experiment.formula import parse_formula
from tests.mutations import mutants

FORMULAS = [
    "3*x1 + x2**2 - 0.5",
    "where(x1 > 0, sin(pi*x2), -x3/2)",
    "2*(max(x1, x2) - xor(x1 < 0, x3 >= 1e-3))",
]
PIECES = [
    *"()[]{}+-*/<>=,.:'\"\\#@~^%!_ \n\0", *"9jeé²ｘ\ud800",
    *("**", "-x1", "+x2", "*x3", "9**9", "1e999", "0x", "abs(", "not ", "lambda:", " if ", "f'{"),
    *("True", "None", "x1.real", "*x1,", "k=", "'\\d'", "1if 1else ", "0x" + "f" * 900),
]  # fmt: skip


def test_a_mutated_formula_is_evaluated_or_refused(recwarn):
    found, column = Counter(), np.linspace(-2, 2, 5)
    for seed, text in mutants(FORMULAS, PIECES, 1500):
        start = time.process_time()
        try:
            formula = parse_formula(text)
        except ConfigError as error:
            assert str(error).startswith("The formula"), f"seed {seed}"
            found["refused"] += 1
        else:
            names = formula.names
            value = formula.evaluate(dict.fromkeys(names, column))
            assert np.shape(value) == (5,) * bool(names), f"seed {seed}"
            for taken, term in formula.terms(names, {}).items():
                with np.errstate(all="ignore"):
                    assert np.shape(term(*[column] * len(taken))) == (5,), f"seed {seed}"
            found["read"] += 1
        assert time.process_time() - start < 2, f"seed {seed}"
    assert found["read"] > 50 and found["refused"] > 50
    assert not recwarn.list
