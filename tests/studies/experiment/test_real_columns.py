"""Experiments on the columns of a file."""

import re
import tomllib
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import reportgen
from reportgen.cli import main
from reportgen.config.file import make_config
from reportgen.errors import InputError
from reportgen.shipped import shipped
from reportgen.studies.experiment.fitted import fit_trial
from reportgen.studies.experiment.plan import plan_experiment
from reportgen.studies.experiment.planted import drawn_rows
from tests.display.reading import assert_says
from tests.studies.experiment.running import SMALL, run

FORMULA = (
    "0.1*`monthly fee` * (plan == 'gold') - standard(log(年齢)) * missing(`monthly fee`)"
    " + 2*(plan not in ('gold', 'Silver  plan')) * clip(年齢, 30, 50)/40"
)


def customers(rows=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"C{number:05d}" for number in range(rows)],
            "plan": rng.choice(["gold", "silver plan", "basic", None], rows),
            "monthly fee": np.where(rng.random(rows) < 0.2, np.nan, rng.gamma(3, 10, rows)),
            "年齢": rng.uniform(18, 80, rows),
            "dust": rng.normal(size=rows),
        }
    )
    table.loc[:2, "plan"] = "Zanzibar"
    return table.assign(born=2000 - table["年齢"] + rng.normal(size=rows))


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().to_csv("a.csv", index=False)
    return {"experiment.data": "a.csv", "experiment.formula": FORMULA, "experiment.rows": "auto"}


def trial_of(overrides):
    (condition,), population = plan_experiment(make_config(SMALL, overrides), None)
    settings = condition.settings
    sample = settings.source.draw(population.frame, 0, settings.rows, settings.test_size)
    return fit_trial(sample, settings, 0)


def test_the_truth_equals_brute_force_shapley_values_with_a_category_and_gaps(given):
    table, names = customers(), ["plan", "monthly fee", "年齢"]
    ages = np.log(table["年齢"].to_numpy())

    def whole(plan, fee, age):
        filled = np.where(np.isnan(fee), table["monthly fee"].median(), fee)
        scaled = (np.log(age) - ages.mean()) / ages.std()
        other = (plan != "gold") & (plan != "silver plan")
        return (
            0.1 * filled * (plan == "gold") - scaled * np.isnan(fee) + other * age.clip(30, 50) / 20
        )

    fitted = trial_of(given | {"experiment.params.noise": 0.0})
    training, explained = (
        [rows.frame[name].to_numpy() for name in names]
        for rows in (fitted.training, fitted.explained)
    )
    expected = np.zeros((len(fitted.explained), 5))
    for row in range(len(expected)):
        for order in permutations(range(3)):
            mixed = [column.copy() for column in training]
            for j in order:
                before = whole(*mixed).mean()
                mixed[j][:] = explained[j][row]
                expected[row, j] += (whole(*mixed).mean() - before) / 6
    assert pd.isna(explained[0]).any() and pd.isna(explained[1]).any()
    np.testing.assert_allclose(fitted.truth, expected, atol=1e-10)
    np.testing.assert_allclose(fitted.explained.target, whole(*explained), atol=1e-10)


def test_columns_that_the_formula_leaves_out_are_the_nulls(given):
    customers(1500).to_csv("a.csv", index=False)
    (trial,) = run(given).study.trials
    assert {truth.feature: truth.role for truth in trial.features} == {
        **dict.fromkeys(["plan", "monthly fee", "年齢"], "signal"),
        "dust": "noise",
        "born": "proxy",
    }
    assert (trial.training_rows, trial.held_out_rows) == (1050, 450)


def test_no_row_of_the_file_is_on_both_sides_however_many_are_drawn(given):
    rng = np.random.default_rng(0)
    for available, rows in rng.integers(20, 300, (200, 2)):
        held_out = rng.integers(1, rows)
        drawn = drawn_rows(rng, available, rows, held_out)
        assert len(drawn) == rows and not set(drawn[:held_out]) & set(drawn[held_out:])
        assert len(set(drawn)) == min(rows, available)
    fitted = trial_of(given | {"experiment.rows": 500})
    assert not set(fitted.training.frame.dust) & set(fitted.held_out.frame.dust)
    assert (fitted.training.frame.dust.groupby(fitted.training.groups).nunique() == 1).all()


def test_multiplied_noise_leaves_the_formula_as_the_mean(given):
    noise = {"noise": 0.8, "noise_kind": "multiplied"}
    changed = {"experiment.formula": "年齢", "experiment.params": noise, "experiment.rows": 20_000}
    rows = trial_of(given | changed | {"model.params.n_estimators": 1}).training
    assert (rows.target / rows.frame["年齢"]).mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"experiment.formula": "2*plan"}, r"holds labels. Test for one, as in \(plan == "),
        ({"experiment.formula": "plan == 'golf'"}, "no row holds. Did you mean 'gold'"),
        ({"experiment.formula": "plan == 'Zanzibar'"}, "fewer than 10 rows hold"),
        ({"experiment.formula": "dust == 'x'"}, "holds numbers"),
        ({"experiment.formula": "dusk"}, "not a column of a.csv. Did you mean 'dust'"),
        ({"experiment.formula": "monthly fee"}, "between backticks"),
        ({"experiment.formula": "log(dust)"}, "rows of a.csv, first in line"),
        ({"experiment.formula": "id == 'C00001'"}, "occur once or twice"),
        ({"experiment.formula": "missing(dust + 1)"}, "takes a column's name"),
        ({"experiment.formula": None}, "needs experiment.formula"),
        ({"experiment.features": ["dust"]}, "experiment.features leaves out"),
        ({"experiment.correlations": {"a,b": 0.5}}, "their own correlations"),
        ({"experiment.formula": "dust", "experiment.params.dust": 1.0}, "both a column and"),
        ({"experiment.grid": {"experiment.data": ["b.csv"]}}, "share one file"),
        ({"experiment.data": "b.csv"}, "no such file"),
        ({"experiment.data": "sklearn:wines"}, "Did you mean 'wine'"),
        ({"experiment.data": None, "experiment.features": ["plan"]}, "need real columns"),
        ({"data.exclude": ["plan"]}, "data.exclude names it"),
        ({"shap.rows": 1}, "would rest on 1 rows"),
        ({"shap.background_rows": 1}, "background_rows, a trial's figures would rest on 1 rows"),
        ({"shap.background_pool": 3}, "background_pool, a trial's figures would rest on 3 rows"),
    ],
)
def test_a_fault_is_named_before_any_trial(given, changed, message):
    with pytest.raises(InputError, match=message):
        plan_experiment(make_config(SMALL, given | changed), None)


def test_the_file_is_an_input_to_the_cache_verify_and_diff(given, tmp_path):
    config = tmp_path / "a.toml"
    config.write_text(
        f"[experiment]\ndata = '{tmp_path / 'a.csv'}'\nformula = 'dust'\nseeds = [0]\n"
        "methods = ['permutation']\n[report]\nformats = ['html']\nsections = ['method']\n"
    )
    old = reportgen.build(config, "old")
    written = b"".join(path.read_bytes() for path in old.folder.rglob("*") if path.is_file())
    assert [x for x in (str(tmp_path), "Zanzibar", "C00001") if x.encode() in written] == []
    assert CliRunner().invoke(main, ["verify", "old", "--recompute"]).exit_code == 0

    old.config["experiment"]["data"] = "../a.csv"
    (tmp_path / "sent.json").write_bytes(old.to_json())
    refused = CliRunner().invoke(main, ["verify", "sent.json", "--recompute"])
    assert refused.exit_code == 2 and "outside the inputs" in refused.output

    customers().assign(dust=lambda table: table.dust**3).to_csv("a.csv", index=False)
    assert CliRunner().invoke(main, ["verify", "old"]).exit_code == 1
    comparison = reportgen.compare("old", reportgen.build(config, "new"))
    assert not comparison.agree and comparison.causes == ["data"]


def test_no_number_in_the_record_is_one_persons_value(given):
    """A grown tree repeats the largest fee, and tolerances follow the largest prediction."""
    table = customers()
    table.loc[::15, "monthly fee"] = fees = np.random.default_rng(1).uniform(1e5, 1e6, 8)
    table.to_csv("a.csv", index=False)
    exact = {"experiment.formula": "`monthly fee`", "experiment.params.noise": 0.0}
    grown = {"model.library": "decision_tree", "experiment.seeds": [0, 1, 2]}
    outcome = run(given | exact | grown)
    parts = (outcome.study, *outcome.exactness, *outcome.checks)
    text = " ".join(part.model_dump_json() for part in parts) + str(outcome.used)
    digits = {f"{float(number):.5e}"[:7] for number in re.findall(r"\d+\.\d+(?:e-?\d+)?", text)}
    assert len(digits) > 50 and not digits & {f"{fee:.5e}"[:7] for fee in fees}
    assert all(np.log10(each.tolerance).is_integer() for each in outcome.exactness)


def test_no_rows_gap_between_the_modes_is_its_own(given):
    gaps = run(given).rows.iloc[:, -1]
    assert len(gaps) == 36 and gaps.is_monotonic_increasing and gaps.nunique() <= 4


def test_page_one_says_what_the_nulls_got_and_that_one_of_them_leads():
    example = tomllib.loads((shipped("examples") / "real-columns.toml").read_text("utf-8"))
    example["experiment"] |= {"seeds": [0], "methods": ["gain"], "grid": {"noise": [0.3]}}
    record = reportgen.build(example, cache=False, n_jobs=1)
    shares = record.tables["importance"].set_index("feature").share
    nulls = shares.drop(["mean radius", "mean texture", "worst symmetry"])
    assert_says(record.findings[0], len(nulls), nulls.sum())
    assert shares.idxmax() in nulls
    assert record.findings[1].startswith(f"{shares.idxmax()} came first")
