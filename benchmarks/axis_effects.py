"""How often an axis gets a finding, where it has no effect and where it has one.

    python benchmarks/axis_effects.py [--grids 100]

The idle axis is the seed of the model's subsampling: it changes every fit, and favours none.
"""

from collections import Counter

import click

from reportgen.config.file import make_config
from reportgen.render.experiment.arrays import Trials
from reportgen.render.experiment.effects import axis_effects
from reportgen.studies.experiment.run import run_experiment
from reportgen.tasks.runner import Runner

SEEDS = 5
TINY = {
    "experiment": {"rows": 200, "params": {"rho": 0.6}},
    "model": {"params": {"n_estimators": 10, "learning_rate": 0.4, "num_leaves": 6}},
    "shap": {"rows": 40, "background_rows": 20, "audit_rows": 0},
    "permutation": {"repeats": 1},
}
SUBSAMPLED = {"model.params.subsample": 0.7, "model.params.subsample_freq": 1}


def measures_found(number: int, *, is_planted: bool) -> set[str]:
    idle = {"model.params.bagging_seed": [1000 * number + 1, 1000 * number + 501]}
    varied = {
        "experiment.grid": {"noise": [1.0, 2.0]} if is_planted else idle,
        "experiment.seeds": list(range(SEEDS * number, SEEDS * (number + 1))),
    }
    study = run_experiment(make_config(TINY, SUBSAMPLED | varied), Runner()).study
    return {e.measure for e in axis_effects(Trials(study), study.axes) if e.is_found}


@click.command(help=__doc__)
@click.option("--grids", default=100, show_default=True)
def main(grids: int) -> None:
    for name, is_planted in (("no effect", False), ("twice the noise", True)):
        found = [measures_found(number, is_planted=is_planted) for number in range(grids)]
        counts = Counter(measure for measures in found for measure in measures)
        click.echo(f"{name}: a finding in {sum(map(bool, found))} of {grids} grids {dict(counts)}")


if __name__ == "__main__":
    main()
