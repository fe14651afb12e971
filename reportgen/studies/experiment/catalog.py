"""The built-in scenarios. To add one, give it an entry in `FORMULAS` or `DRAWN`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError, suggestion
from reportgen.studies.experiment.gaussian import Gaussian
from reportgen.studies.experiment.planting import NOISE, noise_columns
from reportgen.studies.experiment.scenario import Parameter, Sample, Scenario
from reportgen.terms import Task

FORMULAS: Mapping[str, Gaussian] = {
    "linear": Gaussian("3*x1", ["x1", "x2"], {"x1,x2": "rho"}, noise_features=3),
    "interactions": Gaussian(
        "2*x1*x2 + 2*xor(x3 > 0, x4 > 0) + x5**2 + 2*sin(2*x6)",
        ["x1", "x2", "x3", "x4", "x5", "x6"],
        {"x1,x2": "rho"},
        noise_features=3,
    ),
    "correlated": Gaussian(
        "2*x1 + 1.5*x2 + x3 + weight*x4",
        ["x1", "x2", "x3", "x4"],
        {"x1,x2": "rho", "x1,x3": "rho", "x2,x3": "rho"},
        noise_features=2,
        defaults={"weight": 0.75},
    ),
}


def _categorical(
    rng: np.random.Generator,
    rows: int,
    *,
    encoding: str,
    levels: int,
    unseen: float,
    missing: float,
    noise: float,
) -> Sample:
    """`group` has an effect for each level, `tag` has as many levels and none."""
    group, tag = rng.integers(levels, size=(2, rows))
    group_effect = rng.permutation(np.linspace(-3, 3, levels))[group]
    x1, gauge = rng.standard_normal((2, rows))
    # The gauge's reading says nothing; its absence does.
    is_missing = rng.random(rows) < missing
    gauge[is_missing] = np.nan
    truth = {"group": group_effect, "x1": x1, "gauge": 2.0 * is_missing}
    # A level that is renamed after training keeps its effect, and is new to the model.
    later = np.where(group < round(unseen * levels), group + levels, group)
    if encoding == "shifted_codes":
        # As when codes are made afresh from a file in which one more label sorts first.
        later = later + 1
    encode = pd.Categorical if encoding == "native" else np.asarray
    features = {"group": encode(group), "x1": x1, "gauge": gauge, "tag": encode(tag)}
    return Sample(
        features | noise_columns(rng, rows, 1),
        sum(truth.values()) + noise * rng.standard_normal(rows),
        truth,
        scored_as={"group": encode(later)},
    )


def _confounding(
    rng: np.random.Generator, rows: int, *, confounding: float, feedback: float, noise: float
) -> Sample:
    """Only `cause` acts on the target. `marker` shares a hidden cause with it; `effect` follows."""
    cause, hidden, marker_noise, effect_noise, target_noise = rng.standard_normal((5, rows))
    target = 2 * cause + confounding * hidden + noise * target_noise
    features = {
        "cause": cause,
        "marker": hidden + 0.3 * marker_noise,
        "effect": feedback * target + effect_noise,
    }
    return Sample(
        features | noise_columns(rng, rows, 2), target, "2*cause", proxies=["marker", "effect"]
    )


DRAWN: Mapping[str, Scenario] = {
    "categorical": Scenario(
        _categorical,
        {
            "encoding": Parameter("native", choices=("native", "codes", "shifted_codes")),
            "levels": Parameter(20, 2, 10_000),
            "unseen": Parameter(0.0, 0, 1),
            "missing": Parameter(0.2, 0, 0.9),
            "noise": NOISE,
        },
        "y = effect[group] + x1 + 2*missing(gauge) + ε",
    ),
    "confounding": Scenario(
        _confounding,
        {"confounding": Parameter(2.0), "feedback": Parameter(1.0), "noise": NOISE},
        "y = 2*cause + confounding*hidden + ε",
    ),
}


def built_in(name: str, task: Task) -> Scenario:
    if name in FORMULAS:
        return FORMULAS[name].scenario(task)
    if name not in DRAWN:
        choices = [*FORMULAS, *DRAWN, "formula"]
        raise ConfigError(
            f"experiment.scenario = {name!r} is not valid: it should be one of "
            f"{', '.join(choices)}.{suggestion(name, choices)}"
        )
    if task != "regression":
        raise ConfigError(f"The scenario {name!r} has a numeric target. Remove data.task.")
    return DRAWN[name]
