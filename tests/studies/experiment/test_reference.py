from pathlib import Path

import pandas as pd
import pytest

from benchmarks.article_plain import plain_trial
from reportgen.config.file import read_config
from reportgen.studies.experiment.run import run_experiment
from reportgen.tasks.runner import Runner
from tests.studies.experiment.running import importance_table

REPOSITORY = Path(__file__).resolve().parents[3]
PUBLISHED = REPOSITORY.parent / "shared/article/trials.csv"


def assert_same_importance(study, expected):
    keys = ["rho", "seed", "method", "feature"]
    ours, theirs = (
        table.set_index(keys)[["value", "share"]].sort_index()
        for table in (importance_table(study), expected)
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-6)


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published trials are not at hand")
def test_all_published_shares_are_reproduced():
    outcome = run_experiment(read_config(REPOSITORY / "article.toml"), Runner())
    assert_same_importance(outcome.study, pd.read_csv(PUBLISHED))
    assert [check.status for check in outcome.checks] == ["passed", "passed"]
    assert outcome.used["shap.background_pool"] == 200
    assert outcome.used["shap.background_rows"] == 100


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("rho", "seed", "rows", "test_size"),
    [(-0.45, 17, 1003, 0.25), (1.0, 123456, 500, 0.5), (0.8, 7, 120, 0.3), (0.2, 3, 230, 0.35)],
)
def test_other_seeds_correlations_and_sizes_equal_plain_calls(rho, seed, rows, test_size):
    config = read_config(
        REPOSITORY / "article.toml",
        {
            "experiment.grid": {"rho": [rho]},
            "experiment.seeds": [seed],
            "experiment.rows": rows,
            "experiment.test_size": test_size,
            "model.params.n_estimators": 30,
            "shap.rows": 60,
            "permutation.repeats": 3,
        },
    )
    expected = plain_trial(rho, seed, rows, test_size, trees=30, explained=60, repeats=3)
    assert_same_importance(run_experiment(config, Runner()).study, expected)
