import numpy as np
import pandas as pd
import pytest

from reportgen.errors import ConfigError
from reportgen.studies.experiment.catalog import built_in
from reportgen.studies.experiment.gaussian import Gaussian
from reportgen.studies.experiment.scenario import Sample, resolved
from reportgen.tasks.cache import Cache
from reportgen.tasks.runner import Runner
from tests.studies.experiment.running import run, shares_of, truth_of


def draw(scenario, rows=40_000, **given):
    return scenario.draw(np.random.default_rng(0), rows, **resolved(scenario.parameters, given))


def roles_of(outcome):
    return {truth.feature: truth.role for truth in outcome.study.trials[0].features}


def test_features_have_the_correlations_asked_for():
    correlations = {"c,a": "rho", "a,b": -0.5, "b,c": -0.2}
    sample = draw(Gaussian("a", ["a", "b", "c"], correlations).scenario("regression"), rho=0.8)
    expected = [[1, -0.5, 0.8], [-0.5, 1, -0.2], [0.8, -0.2, 1]]
    np.testing.assert_allclose(pd.DataFrame(sample.features).cov(), expected, atol=0.02)


def test_a_binary_target_has_the_formula_as_its_log_odds():
    sample = draw(Gaussian("2*(a > 0) - 1", ["a"]).scenario("binary"))
    rate = sample.target[sample.features["a"] > 0].mean()
    assert np.log(rate / (1 - rate)) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("name", ["linear", "interactions", "correlated", "categorical"])
def test_the_declared_truth_is_the_target_without_its_noise(name):
    sample = draw(built_in(name, "regression"), rows=100, noise=0)
    total = sum(
        term(*(sample.features[feature] for feature in names)) if callable(term) else term
        for names, term in sample.truth.items()
    )
    np.testing.assert_allclose(total, sample.target)


def test_a_formula_of_the_users_reproduces_the_built_in_scenario():
    own = {
        "experiment.formula": "slope*x1",
        "experiment.features": ["x1", "x2"],
        "experiment.correlations": {"x1,x2": 0.6},
        "experiment.params": {"slope": 3, "noise_features": 3},
    }
    assert run(own).study.trials == run({"experiment.params.rho": 0.6}).study.trials


def test_a_proxy_keeps_its_role_at_zero_correlation_and_a_zero_coefficient_is_no_signal():
    formula = {
        "experiment.formula": "a + k*c",
        "experiment.features": ["a", "b", "c"],
        "experiment.correlations": {"a,b": 0.0},
        "experiment.params.k": 0,
    }
    assert roles_of(run(formula)) == {"a": "signal", "b": "proxy", "c": "noise"}


def test_an_effect_of_the_target_takes_importance_that_counts_as_misattributed():
    outcome = run({"experiment.scenario": "confounding", "experiment.params.confounding": 0})
    trial = outcome.study.trials[0]
    shares = shares_of(trial, "interventional")
    assert roles_of(outcome)["effect"] == "proxy"
    assert shares["effect"] > 0.3
    assert truth_of(trial, "interventional").misattribution == pytest.approx(1 - shares["cause"])


def test_shifted_codes_and_unseen_levels_reach_only_the_held_out_rows():
    grid = {"encoding": ["codes", "shifted_codes", "native"], "unseen": [0, 0.5]}
    settings = {"experiment.scenario": "categorical", "experiment.params.levels": 6}
    trials = run(settings | {"experiment.grid": grid}).study.trials
    codes, _, shifted, _, native, renamed = trials
    for clean, changed in [(codes, shifted), (native, renamed)]:
        assert changed.training_score == clean.training_score
        assert changed.features == clean.features
        assert changed.held_out_score < clean.held_out_score - 0.1


def product(rng, rows, strength=1.0, noise=0.1):
    a, b, z = rng.standard_normal((3, rows))
    y = 2 * a + strength * a * b + noise * rng.standard_normal(rows)
    truth = {"a": 2 * a, ("a", "b"): lambda a, b: strength * a * b}
    return Sample({"a": a, "b": b, "z": z}, y, truth)


def test_a_function_gives_the_same_trials_as_the_formula_that_it_implements():
    grid = {"experiment.grid": {"strength": [0.0, 2.0]}}
    formula = {
        "experiment.formula": "2*a + strength*a*b",
        "experiment.features": ["a", "b", "z"],
        "experiment.params.noise": 0.1,
    }
    outcome = run(grid, scenario=product)
    assert outcome.study.trials == run(grid | formula).study.trials
    assert outcome.study.scenario == "product"
    assert outcome.used["experiment.params.noise"] == 0.1


def test_a_function_whose_surroundings_change_is_never_answered_from_the_cache(tmp_path):
    def scenario(rng, rows):
        return product(rng, rows, strength)

    runner = Runner(cache=Cache(tmp_path))
    strength = 0.0
    assert roles_of(run(scenario=scenario, runner=runner))["b"] == "noise"
    strength = 1.0
    assert roles_of(run(scenario=scenario, runner=runner))["b"] == "signal"


def test_a_function_may_return_a_frame_with_text_and_any_index():
    def shops(rng, rows):
        frame = pd.DataFrame(
            {"city": rng.choice(["東京", "Oslo"], rows), "size": rng.integers(9, size=rows)},
            index=rng.permutation(rows),
        )
        y = 5.0 * (frame["city"] == "Oslo")
        return Sample(frame, y, {"city": lambda city: 5.0 * (city == "Oslo")}, proxies=["size"])

    outcome = run({"model.params.learning_rate": 0.5}, scenario=shops)
    assert roles_of(outcome) == {"city": "signal", "size": "proxy"}
    assert truth_of(outcome.study.trials[0], "tree_path_dependent").row_error < 1e-3


def returning(**parts):
    a = np.arange(400.0)
    return lambda rng, rows: Sample(
        **{"features": {"a": a, "b": -a}, "target": a, "truth": "a"} | parts
    )


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (lambda rng, rows: (1, 2), "returned a tuple"),
        (lambda rows: None, "takes a NumPy Generator"),
        (lambda rng, rows, rho: None, "needs 'rho'"),
        (returning(features=np.zeros((400, 2))), "DataFrame or a dict"),
        (returning(features={"a": np.zeros(3)}), "one value for each row"),
        (returning(target=np.full(400, np.nan)), "target should be one finite number"),
        (returning(features={"a": [1, 2]}, target=[1, 2]), "each side needs"),
        (returning(target=np.ones(400)), "the same in all"),
        (returning(truth="aa"), "Did you mean 'a'"),
        (returning(truth=None), "formula or a dict"),
        (returning(truth={("a", "b"): np.zeros(400)}), "should be a function"),
        (returning(truth={"a": lambda a: a * np.nan}), "not a finite number everywhere"),
        (returning(proxies=["c"]), "proxies names 'c'"),
    ],
)
def test_a_faulty_function_is_told_what_to_change(scenario, message):
    with pytest.raises(ConfigError, match=message):
        run(scenario=scenario)


def test_an_axis_that_the_function_does_not_take_is_refused():
    with pytest.raises(ConfigError, match="Did you mean 'strength'"):
        run({"experiment.grid": {"strenght": [1]}}, scenario=product)
