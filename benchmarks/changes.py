"""How often comparisons and drift raise a false alarm, and whether they name a planted fault.

    python benchmarks/changes.py [quiet] [refitted] [faults] [paired] [--scale 1]

All but `paired` build whole reviews of small LightGBM models and compare their records. Half of
the models are classifiers. It takes about eight minutes of one core.
"""

from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import Any

import click
import lightgbm
import numpy as np
import pandas as pd

import reportgen
from reportgen.comparison.paired import paired_difference
from reportgen.measures.metrics import metrics_for
from reportgen.record.drift import Drift
from reportgen.rows import Rows

Generator = np.random.Generator
Sample = tuple[pd.DataFrame, pd.Series]

PLANS = {"basic": 0.9, "plus": 0.0, "pro": -0.7, "team": -1.2}
REGIONS = {"north": 0.6, "south": -0.6, "east": 0.2, "west": -0.2}
PARAMS = {"n_estimators": 25, "num_leaves": 8, "learning_rate": 0.2, "n_jobs": 1, "verbose": -1}
QUIET_PAIRS = {500: 120, 5_000: 64, 50_000: 16}  # by rows
REFITTED = [(500, False), (500, True)]  # rows, and whether the model is retrained
FAULTY_ROWS = [500, 2_000]
NO_REFITS: dict[str, Any] = {"refit": {"enabled": False}, "shap": {"audit_rows": 0}}
EVERY_ANALYSIS: dict[str, Any] = {
    "segments": {"columns": ["plan"], "protected": ["region"]},
    "reasons": {"cutoff": 0.5},
}


def sample(rng: Generator, count: int, *, binary: bool) -> Sample:
    """Skewed, whole, missing and rare values, labels, a correlation, an interaction and noise."""
    lead, other = rng.normal(size=(2, count))
    rows = pd.DataFrame(
        {
            "usage": lead,
            "income": np.exp(10 + 0.6 * (0.5 * lead + other)).round(),
            "tenure": rng.integers(1, 73, count).astype(float),
            "plan": pd.Categorical(rng.choice([*PLANS], count, p=[0.45, 0.3, 0.2, 0.05]), PLANS),
            "region": pd.Categorical(rng.choice([*REGIONS], count), REGIONS),
            "flag": 1.0 * (rng.random(count) < 0.03),
            "noise": rng.normal(size=count),
            "ignored": rng.normal(size=count),
        }
    )
    score = 1.5 * lead + 0.5 * other - (rows.tenure - 36) / 35 + rows.flag + 0.4 * lead * other
    score += rows.plan.map(PLANS).astype(float) + rows.region.map(REGIONS).astype(float) - 1
    rows.loc[rng.random(count) < 0.05, "tenure"] = np.nan
    score += rng.logistic(size=count)
    return rows, ((score > 0).astype(int) if binary else score).rename("y")


def fit(train: Sample, **params: Any) -> Any:
    """The model never splits on `ignored`."""
    kind = lightgbm.LGBMRegressor if train[1].dtype == float else lightgbm.LGBMClassifier
    return kind(**PARAMS | params).fit(train[0].assign(ignored=0.0), train[1])


def review(model: Any, rows: Sample, train: Sample | None, config: Any) -> reportgen.Record:
    return reportgen.review(model, *rows, train=train, config=config, n_jobs=1, cache=False)


def drift_warnings(record: reportgen.Record) -> list[str | None]:
    return [check.feature for check in record.warnings if check.code == "feature_drift"]


def alarms(old: reportgen.Record, new: reportgen.Record) -> tuple[str, ...]:
    return tuple({m.kind: None for m in reportgen.compare(old, new).movements if m.counts})


def tally(found: list[tuple[str, ...]]) -> str:
    kinds = dict(Counter(kind for each in found for kind in each))
    return f"{sum(map(bool, found))} of {len(found)} {kinds or ''}"


def quiet(scale: float) -> None:
    """Each pair has training rows and a model of its own. A quarter lack the training rows."""
    print("| Rows | Pairs that differ | Reviews that warn of drift |\n|--:|---|---|")
    for count, pairs in QUIET_PAIRS.items():
        found, warned = [], []
        for index in range(round(pairs * scale)):
            rng = np.random.default_rng([count, index])
            train, *sides = (sample(rng, count, binary=index % 2 == 0) for _ in range(3))
            model, given = fit(train), None if index % 8 >= 6 else train
            config = NO_REFITS | (EVERY_ANALYSIS if index % 16 < 4 else {})
            records = [review(model, side, given, config) for side in sides]
            found.append(alarms(*records))
            warned += [bool(drift_warnings(record)) for record in records if given]
        print(f"| {count:,} | {tally(found)} | {sum(warned)} of {len(warned)} |", flush=True)


def refitted(scale: float) -> None:
    """With every refit of a default review. They are slow, so each review is in several pairs."""
    print("| Rows | Model | Pairs that differ |\n|--:|---|---|")
    for count, is_retrained in REFITTED:
        found = []
        for binary in (True, False):
            rng, records = np.random.default_rng([count, binary, 2 * is_retrained]), []
            train = sample(rng, count, binary=binary)
            for _ in range(round(8 * scale)):
                train = sample(rng, count, binary=binary) if is_retrained else train
                model = fit(train, feature_contri=[1] * 7 + [0])
                rows = sample(rng, count, binary=binary)
                records.append(review(model, rows, train, {"shap": {"audit_rows": 0}}))
            found += [alarms(*pair) for pair in combinations(records, 2)]
        name = "retrained on fresh rows" if is_retrained else "the same"
        print(f"| {count:,} | {name} | {tally(found)} |", flush=True)


def other_units(rng: Generator, rows: Sample) -> tuple[Sample, str]:
    name = rng.choice(["usage", "income", "tenure"])
    return (rows[0].assign(**{name: rows[0][name] * rng.choice([12, 100, 0.001])}), rows[1]), name


def gone_missing(rng: Generator, rows: Sample) -> tuple[Sample, str]:
    name = rng.choice(["usage", "income", "tenure", "plan", "region"])
    kept = rng.random(len(rows[0])) > 0.9
    return (rows[0].assign(**{name: rows[0][name].where(kept)}), rows[1]), name


def swapped_labels(rng: Generator, rows: Sample) -> tuple[Sample, str]:
    first, second = rng.choice(["basic", "plus", "pro"], 2, replace=False)
    swapped = rows[0].plan.astype(str).replace({first: second, second: first})
    return (rows[0].assign(plan=pd.Categorical(swapped, PLANS)), rows[1]), "plan"


def swapped_twins(_: Generator, rows: Sample) -> tuple[Sample, str]:
    """They are equally common, so only their outcomes can tell."""
    swapped = rows[0].region.astype(str).replace({"north": "south", "south": "north"})
    return (rows[0].assign(region=pd.Categorical(swapped, REGIONS)), rows[1]), "region"


def shifted_mix(rng: Generator, rows: Sample) -> tuple[Sample, str]:
    """One level becomes three times as likely against the others."""
    name, level = [("plan", "basic"), ("plan", "pro"), ("region", "north")][rng.integers(3)]
    larger = sample(rng, 3 * len(rows[0]), binary=rows[1].dtype != float)
    kept = np.flatnonzero((larger[0][name] == level) | (rng.random(len(larger[0])) < 1 / 3))
    return (larger[0].iloc[kept[: len(rows[0])]], larger[1].iloc[kept[: len(rows[0])]]), name


def small_in_the_leader(_: Generator, rows: Sample) -> tuple[Sample, str]:
    """0.3 standard deviations, against 3 in an unused column and in one of noise."""
    moves = {"usage": 0.3, "ignored": 3, "noise": 3}
    return (rows[0].assign(**{n: rows[0][n] + by for n, by in moves.items()}), rows[1]), "usage"


FAULTS: list[Callable[[Generator, Sample], tuple[Sample, str]]] = [
    other_units,
    gone_missing,
    swapped_labels,
    swapped_twins,
    shifted_mix,
    small_in_the_leader,
]
ABOVE_IGNORED = "that one, only above the ignored column"


def is_first(drift: Drift | None, name: str, *, must_warn: bool) -> bool:
    assert drift
    first = drift.features[0]
    return first.feature == name and (first.status == "drifted" or not must_warn)


def is_above(drift: Any, name: str, other: str) -> bool:
    order = [each.feature for each in drift.features]
    return order.index(name) < order.index(other)


def sum_error(drift: Drift | None, model: Any, old: Sample, new: Sample) -> float:
    """Against LightGBM's own raw predictions."""
    assert drift
    was, now = (model.predict(side[0], raw_score=True).mean() for side in (old, new))
    return float(abs(sum(each.shap_shift or 0 for each in drift.features) - (now - was)))


def faults(scale: float) -> None:
    config = NO_REFITS | {"shap": {"audit_rows": 0, "interaction_rows": 0}}
    config |= {"permutation": {"repeats": 1}}
    print("| Rows | Fault | First in the review | First in the comparison |\n|--:|---|--:|--:|")
    errors = []
    for count, tries in ((count, round(40 * scale)) for count in FAULTY_ROWS):
        hits: Counter[tuple[str, int]] = Counter()
        for index in range(tries):
            rng, binary = np.random.default_rng([count, index, 1]), index % 2 == 0
            train, earlier = sample(rng, 2_000, binary=binary), sample(rng, count, binary=binary)
            model = fit(train)
            approved = review(model, earlier, train, config)
            for fault in FAULTS:
                rows, name = fault(rng, sample(rng, count, binary=binary))
                record: Any = review(model, rows, train, config)
                drifts = record.study.drift, reportgen.compare(approved, record).drift
                for place, (drift, old) in enumerate(zip(drifts, (train, earlier), strict=True)):
                    must_warn = fault is not small_in_the_leader
                    hits[fault.__name__, place] += is_first(drift, name, must_warn=must_warn)
                    if not must_warn:
                        hits[ABOVE_IGNORED, place] += is_above(drift, name, "ignored")
                    errors.append(sum_error(drift, model, old, rows))
        for name in (*(fault.__name__ for fault in FAULTS), ABOVE_IGNORED):
            cells = " | ".join(f"{hits[name, place]} of {tries}" for place in range(2))
            print(f"| {count:,} | {name.replace('_', ' ')} | {cells} |", flush=True)
    print(f"\nThe largest error in {len(errors)} sums of SHAP shifts: {max(errors):.1e}")


def paired(scale: float) -> None:
    """The truth is the difference on a million rows, from which each data set is drawn."""
    print("| Metric | Covered in 200 data sets | In 2,000 |\n|---|--:|--:|")
    for binary in (True, False):
        rng = np.random.default_rng([2, binary])
        train, (rows, target) = sample(rng, 2_000, binary=binary), sample(rng, 10**6, binary=binary)
        models = fit(train), fit(train, num_leaves=4, n_estimators=12)
        old, new = (m.predict_proba(rows) if binary else m.predict(rows) for m in models)
        draws = rng.integers(len(rows), size=(round(2_000 * scale), 1_000))
        outcomes, frame = target.to_numpy(), pd.DataFrame(index=range(1_000))
        for metric in metrics_for("binary" if binary else "regression"):
            truth = metric.score(outcomes, new) - metric.score(outcomes, old)
            found: list[Any] = [
                paired_difference(metric, Rows(frame, outcomes[d]), old[d], new[d]) for d in draws
            ]
            covered = [each.low <= truth <= each.high for each in found]
            print(f"| {metric.name} | {np.mean(covered[:200]):.1%} | {np.mean(covered):.1%} |")


PARTS = {part.__name__: part for part in (quiet, refitted, faults, paired)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", default=1.0, help="A factor on the number of tries.")
def main(parts: tuple[str, ...], scale: float) -> None:
    for name in parts or PARTS:
        PARTS[name](scale)
        print()


if __name__ == "__main__":
    main()
