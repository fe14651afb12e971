"""What page one says of the axes, and of a target that nothing contributes to."""

import numpy as np
import pytest

import reportgen
from reportgen.render.experiment.arrays import Trials
from reportgen.render.experiment.effects import axis_effects
from tests.display.reading import assert_says
from tests.studies.experiment.running import SMALL, run


def built(**experiment):
    config = SMALL | {"experiment": {"rows": 200, "methods": ["interventional"]} | experiment}
    return reportgen.build(config, cache=False, n_jobs=1)


def test_page_one_leads_with_a_planted_effect_and_names_the_idle_axis():
    grid = {"permutation.repeats": [1, 2], "noise": [0.1, 4.0]}
    record = built(seeds=[0, 1, 2, 3, 4], grid=grid, methods=["interventional", "permutation"])
    effects, scores = record.tables["axis_effects"], record.tables["truth_scores"]
    means = scores.query("method == 'interventional'").groupby("noise").misattribution.mean()
    row = effects.query("axis == 'noise'").iloc[0]
    said = (0.1, 4, "raised interventional SHAP’s misattribution", *means)
    assert_says(record.findings[0], "noise", *said, 100 * row.low, 100 * row.high)
    assert record.findings[1].startswith("Moving repeats did nothing")


def test_one_seed_gives_an_effect_but_no_finding():
    record = built(seeds=[0], grid={"noise": [0.1, 4.0]})
    effects = record.tables["axis_effects"]
    assert effects.effect.all() and effects.low.isna().all() and not effects.found.any()
    assert record.findings[0].startswith("One seed cannot tell")


@pytest.mark.parametrize("seeds", [2, 5])
def test_axes_with_no_effect_get_a_finding_in_at_most_one_grid_of_twenty(seeds):
    grid = {"rho": [0.0, 0.1, 0.2], "noise": [1.0, 2.0]}
    quick = {"experiment.rows": 60, "model.library": "decision_tree"}
    study = run(quick | {"experiment.grid": grid, "experiment.methods": ["gain"]}).study
    study.seeds = list(range(seeds))
    study.trials = [trial.model_copy(deep=True) for trial in study.trials for _ in study.seeds]
    rng, found = np.random.default_rng(0), 0
    for _ in range(400):
        luck = np.tile(rng.normal(size=seeds), len(study.conditions))  # of each seed's rows
        for trial, shared in zip(study.trials, luck, strict=True):
            score = trial.truth[0]
            noise = shared + rng.lognormal(size=3)
            trial.held_out_score, score.misattribution, score.share_error = noise
        found += any(effect.is_found for effect in axis_effects(Trials(study), study.axes))
    assert 0 < found <= 20


def test_with_no_true_effect_no_share_is_misplaced(tmp_path):
    experiment = {"formula": "0*a", "features": ["a", "b"], "rows": 100, "seeds": [0]}
    record = reportgen.build(SMALL | {"experiment": experiment}, tmp_path, formats=["html"])
    assert record.tables["truth_scores"].share_error.isna().all()
    assert record.findings[0].startswith("No feature contributes")
    assert not any("misplaced" in finding for finding in record.findings)
