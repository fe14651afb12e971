"""Single predictions, from base value to output."""

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError
from reportgen.measures.weighted import quantiles
from reportgen.record.review import Case, CaseReason, Contribution
from reportgen.studies.review.context import LEADING, Context
from reportgen.studies.review.explained import LEADING_MODE, Explained
from reportgen.studies.review.performance import Performance
from reportgen.studies.review.privacy import Profile, text_of
from reportgen.studies.review.sampling import weights_at
from reportgen.terms import MODES

Pick = tuple[CaseReason, int]  # with the row's index among the held-out rows


def chosen_rows(context: Context) -> list[Pick]:
    """The rows that the config asks for. Raises ConfigError if one is not held out."""
    settings, held_out = context.config.cases, context.subject.held_out
    if settings.ids and held_out.ids is None:
        raise ConfigError("cases.ids needs a column of ids. Set data.id, or use cases.rows.")
    wanted = [
        *(("rows", position, held_out.positions == position) for position in settings.rows),
        *(("ids", key, np.asarray(held_out.ids == str(key))) for key in settings.ids),
    ]
    rows = []
    for setting, value, matches in wanted:
        if not matches.any():
            raise ConfigError(
                f"cases.{setting} lists {value!r}, which is not among the held-out rows of "
                f"{context.config.data.path or 'the data'}. Choose a row that is held out and "
                f"has a target, such as row {held_out.positions[0]}."
            )
        rows.append(int(matches.argmax()))
    return [("chosen", row) for row in dict.fromkeys(rows)]


def notable_rows(context: Context, performance: Performance) -> list[Pick]:
    """By the explained output; among many classes, by the probability of the predicted one."""
    held_out = context.subject.held_out
    counted = (
        np.arange(len(held_out)) if held_out.weights is None else held_out.weights.nonzero()[0]
    )
    if context.model.task == "multiclass":
        height = performance.held_out.predictions[counted].max(axis=1)
    else:
        height = context.view.of(performance.raw)[counted, 0]
    [median] = quantiles(height, [0.5], weights_at(held_out, counted))
    return [
        ("typical", int(counted[np.abs(height - median).argmin()])),
        ("highest", int(counted[height.argmax()])),
        ("lowest", int(counted[height.argmin()])),
    ]


def cases(
    context: Context, performance: Performance, explained: Explained, picks: list[Pick]
) -> list[Case]:
    differing: Pick = ("modes_differ", int(explained.rows[explained.row_gaps.argmax()]))
    picks = sorted([*picks, differing], key=lambda pick: pick[0] == "chosen")
    return [_case(context, performance, explained, pick) for pick in picks]


def _case(context: Context, performance: Performance, explained: Explained, pick: Pick) -> Case:
    (reason, row), held_out = pick, context.subject.held_out
    predictions, output = performance.held_out.predictions[row], 0
    if context.model.task == "multiclass":
        output = int(predictions.argmax())
        prediction = predictions[output]
    else:
        positive = context.subject.positive
        prediction = predictions if positive is None else predictions[positive]
    place = int(np.argmax(explained.rows == row))
    values = {mode: explained.explanations[mode].values[place, :, output] for mode in MODES}
    listed, rest = np.split(np.argsort(-np.abs(values[LEADING_MODE]), kind="stable"), [LEADING])
    shows, contributions = context.config.privacy.show_values, []
    for column in listed:
        profile = Profile.of(context, column)
        cell = profile.values.iloc[row]
        contributions.append(
            Contribution(
                feature=context.features[column],
                band=profile.band(cell),
                shown_value=_shown(cell) if shows else None,
                values={mode: values[mode][column] for mode in MODES},
            )
        )
    return Case(
        reason=reason,
        position=int(held_out.positions[row]),
        shown_id=_shown(held_out.ids.iloc[row]) if shows and held_out.ids is not None else None,
        output=output,
        raw=context.view.of(performance.raw[row])[output],
        prediction=prediction,
        contributions=contributions,
        rest={mode: values[mode][rest].sum() for mode in MODES},
        rest_features=len(rest),
    )


def _shown(cell: object) -> str | None:
    return None if pd.isna(cell) else text_of(cell)
