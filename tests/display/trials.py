"""An experiment's record as pandas objects, indexed by each trial's axes and seed."""

import numpy as np
import pandas as pd

from tests.display.charts import drawn_at
from tests.display.reading import assert_says
from tests.display.records import FULL_NAMES, METRICS, MODES, importance


def short(axis):
    return axis.rpartition(".")[2]


def axes_of(study):
    return [short(axis) for axis in study.axes]


def by_trial(study, read):
    """A Series of what `read` takes from each trial, or a DataFrame if that is a dict."""
    keys = [(*(study.conditions[t.condition][a] for a in study.axes), t.seed) for t in study.trials]
    index = pd.MultiIndex.from_tuples(keys, names=[*axes_of(study), "seed"])
    values = [read(trial) for trial in study.trials]
    return (pd.DataFrame if isinstance(values[0], dict) else pd.Series)(values, index, dtype=float)


def by_condition(values):
    """The mean over seeds."""
    return values.groupby(values.index.names[:-1], sort=False).mean()


def with_role(study, *roles):
    return [truth.feature for truth in study.trials[0].features if truth.role in roles]


def tracked(study):
    """The labels of the features that are followed one by one, and of the noise together."""
    return [*with_role(study, "signal", "proxy"), noise_label(study)]


def noise_label(study):
    return "+".join(with_role(study, "noise"))


def share_table(study, method):
    """Each feature's share, then the noise's if that has several. With no method, the truth."""

    def read(trial):
        return importance(trial, method) if method else {t.feature: t.share for t in trial.features}

    table = by_trial(study, read)
    table[noise_label(study)] = table[with_role(study, "noise")].sum(axis=1)
    return table


def mode_gaps(study):
    return share_table(study, "interventional") - share_table(study, "tree_path_dependent")


def truth_table(study, method):
    def read(trial):
        (score,) = (score for score in trial.truth if score.method == method)
        return {key: value for key, value in score.items() if key != "method"}

    return by_trial(study, read)


def leaders(study):
    """The first feature of each trial, by method."""
    return pd.DataFrame(
        {m: by_trial(study, lambda t, m=m: importance(t, m)).idxmax(axis=1) for m in study.methods}
    )


def modes_of(study):
    return [mode for mode in MODES if mode in study.methods]


def families(study):
    """The methods, with the two modes as one, by the word for each in a sentence."""
    others = {FULL_NAMES[m].lower(): [m] for m in study.methods if m not in MODES}
    return {"SHAP": modes_of(study), **others}


def place(study, key):
    """A condition or a trial, as in "rho 0.9, seed 4"."""
    values = key if isinstance(key, tuple) else [key]
    return ", ".join(f"{n} {v}" for n, v in zip([*axes_of(study), "seed"], values, strict=False))


def rows_of(columns):
    """A table's rows, each led by its axes."""
    return pd.DataFrame(columns).reset_index().to_dict("records")


def order_by_mode(study):
    """What page one and the section on the modes both say."""
    first, count = leaders(study), len(study.trials)
    if changed := int((first[MODES[0]] != first[MODES[1]]).sum()):
        return ["changed the leading feature", changed, count]
    path, interventional = (
        share_table(study, mode)[with_role(study, "signal", "proxy")].rank(axis=1) for mode in MODES
    )
    reordered = int((path != interventional).any(axis=1).sum())
    return ["never changed the leader", *(["reordered", reordered, count] if reordered else [])]


def assert_stamp(figure, record, methods):
    study, trial = record.study, record.study.trials[0]
    parts = [FULL_NAMES[method] for method in methods]
    parts += [trial.explained_rows, trial.background_used, trial.background_offered]
    if "permutation" in methods:
        parts += [METRICS[study.metric], trial.held_out_rows]
    assert_says(figure.stamp, *parts, len(study.seeds), record.id)


def assert_panels(figures, study, expected):
    """`expected` has, for each panel's title, a value for each trial by its label in the key.

    With two axes, each title has a panel for each value of the second.
    """
    along, *across = axes_of(study)
    wanted = {}
    for title, series in expected.items():
        table = pd.DataFrame(series).dropna(axis=1, how="all")
        if not across:
            wanted[title] = table
        for level, part in table.groupby(across[0]) if across else ():
            wanted[f"{title} {across[0]} {level}"] = part
    panels = [(figure, panel) for figure in figures for panel in figure.panels]
    assert [panel.title for _, panel in panels] == list(wanted)
    for (figure, panel), table in zip(panels, wanted.values(), strict=True):
        assert panel.axis_labels == [along]
        assert len(panel.colours("marker")) == len(table.columns.difference(["True share"]))
        for label, values in table.items():
            _assert_series(
                panel, figure.key[label] if label else None, label, values.groupby(along)
            )


def _assert_series(panel, colour, label, levels):
    assert list(panel.x_ticks.values()) == [str(level) for level, _ in levels]
    means = levels.mean().tolist()
    if label == "True share":
        (steps,) = panel.marks("dashes", colour)
        assert panel.y(steps[:, 1]) == drawn_at(np.repeat(means, 2).tolist())
        return
    dots, markers = panel.by_column("dots", colour), panel.by_column("marker", colour)
    for (level, values), mean in zip(levels, means, strict=True):
        assert dots[str(level)] == drawn_at(sorted(values)), (panel.title, label, level)
        assert markers[str(level)] == drawn_at([mean]), (panel.title, label, level)


def moments(trial):
    """The stages with the best score, closest to the truth, and last."""
    best = max(trial.stages, key=lambda stage: stage.held_out_score)
    closest = min(trial.stages, key=lambda stage: stage.truth.row_error)
    return best, closest, max(trial.stages, key=lambda stage: stage.round)


def file_rows(study, parts_of):
    """A CSV file's rows, each led by its trial's axes and seed."""
    return [
        study.conditions[trial.condition] | {"seed": trial.seed} | part
        for trial in study.trials
        for part in parts_of(trial)
    ]
