"""The reference experiment's PDF states the figures that plain shap and scikit-learn give."""

from pathlib import Path

import pytest

import reportgen
from tests.small import pdf_text

STATEMENTS = [
    "x1 came first in 90 of 90 measurements",
    "at most 0.003387 in seed means (at rho 0.95)",
    "the largest gap in seed means is 0.0039, for x1",
    "0.0084 rho 0.99, seed 0 0.0516 0.0431 26 of 30",
    "x2 Path-dependent SHAP 0.0266 0.0419",
    "x2 Interventional SHAP 0.0268 0.0420",
    "x2 Permutation 0.0004 0.0038 0.0000 0.0079 6 of 30",
    "8.7% to 9.3% by condition and 7.91% to 9.86% by trial",
    "0.035% to 0.076% by condition and 0.00% to 0.19% by trial",
    "0.0019 3 of 30",
    "0.0005 0.0016 0.0887",
    "0.8858 to 0.8867 by condition",
    "shap.background_pool 200 200",
    "shap.background_rows 100 100",
    "No check raised a warning. 2 passed.",
]


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_pdf_states_every_expected_figure(tmp_path):
    reportgen.build(Path(__file__).parents[1] / "article.toml", tmp_path, formats=["pdf"])
    text = " ".join(pdf_text((tmp_path / "report.pdf").read_bytes()))
    assert [statement for statement in STATEMENTS if statement not in text] == []
