"""From base value to output: averages over bands of predictions, and the rows asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.schema import CasesConfig
from reportgen.errors import ConfigError
from reportgen.measures.predictions import predict_raw, predicted_from
from reportgen.measures.shap import LEADING_MODE
from reportgen.models.base import Column
from reportgen.record.privacy import Gate
from reportgen.record.review import Case, CaseReason, Contribution
from reportgen.rows import Floats, Indices, Rows
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.analyses.final_scale import add_final_scales
from reportgen.studies.review.analyses.performance import Performance
from reportgen.studies.review.profile import Profile, text_of
from reportgen.studies.review.settings import LEADING
from reportgen.studies.review.subject import Subject
from reportgen.terms import Mode

_PART = 0.1
_MOST_CLASSES = 4


def chosen_rows(held_out: Rows, settings: CasesConfig) -> list[int]:
    """The rows that the config asks for. Raises ConfigError if one is not held out."""
    if settings.ids and held_out.ids is None:
        raise ConfigError("cases.ids needs a column of ids. Set data.id, or use cases.rows.")
    wanted = [
        *(("rows", position, held_out.places == position) for position in settings.rows),
        *(("ids", key, np.asarray(held_out.ids == str(key))) for key in settings.ids),
    ]
    rows = []
    for setting, value, matches in wanted:
        if not matches.any():
            raise ConfigError(
                f"cases.{setting} lists {value!r}, which is not among the held-out rows. Choose "
                f"a row that is held out and has a target, such as row {held_out.places[0]}."
            )
        rows.append(int(matches.argmax()))
    return list(dict.fromkeys(rows))


@dataclass(frozen=True)
class Cases:
    subject: Subject
    explained: Explained
    performance: Performance | None  # None without a target
    people: Floats  # behind each row of the explained sample
    gate: Gate

    def listed(self, chosen: list[int], shows_values: bool) -> list[Case]:
        cases = self._averages() + [self._single(row, shows_values) for row in chosen]
        bases = {m: float(e.base_values[0]) for m, e in self.explained.explanations.items()}
        add_final_scales(self.subject, cases, bases)
        return cases

    def _averages(self) -> list[Case]:
        """Bands of one output never overlap, or their difference would be a few people's."""
        if self.subject.model.task == "multiclass":
            tops = [(c, self._band(-self._heights(c))) for c in self._largest_classes()]
            return [self._average("highest_band", rows, c) for c, rows in tops if len(rows)]
        places = self._places(self._heights(0))  # unlike predictions, these never tie
        highest, lowest = self._band(-places), self._band(places)
        if not len(highest) or np.intersect1d(highest, lowest).size:
            return []
        middle = self._band(np.abs(places - 0.5))
        bands: dict[CaseReason, Indices] = {"highest_band": highest}
        if not np.isin(middle, [*highest, *lowest]).any():
            bands["middle_band"] = middle
        bands["lowest_band"] = lowest
        return [self._average(reason, rows, 0) for reason, rows in bands.items()]

    def _single(self, row: int, shows_values: bool) -> Case:
        """`row` is an index among the held-out rows."""
        held_out, is_multiclass = self.subject.held_out, self.subject.model.task == "multiclass"
        output = int(self._predicted[1][row].argmax()) if is_multiclass else 0
        place = int(np.argmax(self.explained.rows == row))
        values = {
            m: self.explained.explanations[m].values[place, :, output] for m in self.explained.modes
        }
        listed, rest = _largest_first(values[LEADING_MODE])
        contributions = []
        for index in listed:
            column = self.subject.model.columns[index]
            profile = Profile.of(held_out, column, self.gate)
            cell = profile.values.iloc[row]
            contributions.append(
                Contribution(
                    feature=column.name,
                    band=profile.band(cell),
                    shown_value=_shown(cell) if shows_values else None,
                    values={mode: values[mode][index] for mode in self.explained.modes},
                )
            )
        ids = held_out.ids if shows_values else None
        return Case(
            reason="chosen",
            position=int(held_out.places[row]),
            shown_id=None if ids is None else _shown(ids[row]),
            output=output,
            raw=self._raw[row, output],
            prediction=self._predictions(output)[row],
            contributions=contributions,
            rest={mode: values[mode][rest].sum() for mode in self.explained.modes},
            rest_features=len(rest),
        )

    def _average(self, reason: CaseReason, band: Indices, output: int) -> Case:
        """`band` holds places in the explained sample."""
        rows, held_out = self.explained.sample.take(band), self.explained.rows[band]
        values: dict[Mode, Floats] = {
            m: self.explained.values(m)[band, :, output] for m in self.explained.modes
        }
        weights = self.gate.tempered(self._weights[band])

        def mean(numbers: Floats) -> Any:
            return self.gate.mean(numbers, weights, self.people[band])

        listed, rest = _largest_first(np.average(values[LEADING_MODE], axis=0, weights=weights))
        columns = self.subject.model.columns
        return Case(
            reason=reason,
            position=None,
            shown_id=None,
            rows=len(band),
            part=round(self._weights[band].sum() / self._weights.sum(), 2),
            output=output,
            raw=mean(self._raw[held_out, output]),
            prediction=mean(self._predictions(output)[held_out]),
            contributions=[
                _typical(
                    columns[index],
                    Profile.of(rows, columns[index], self.gate),
                    {mode: mean(values[mode][:, index]) for mode in self.explained.modes},
                )
                for index in listed
            ],
            rest={mode: mean(values[mode][:, rest].sum(axis=1)) for mode in self.explained.modes},
            rest_features=len(rest),
        )

    @cached_property
    def _predicted(self) -> tuple[Floats, Floats]:
        """The raw output and the predictions of every held-out row."""
        if self.performance:
            return self.performance.raw, self.performance.held_out.predictions
        model, rows = self.subject.model, self.subject.held_out
        raw = predict_raw(model, rows.frame)
        return raw, predicted_from(model, rows, raw).predictions

    @cached_property
    def _raw(self) -> Floats:
        return self.subject.outputs.of(self._predicted[0])

    @cached_property
    def _weights(self) -> Floats:
        weights = self.gate.tempered(self.explained.sample.weights)
        return np.ones(len(self.people)) if weights is None else weights

    def _band(self, keys: Floats) -> Indices:
        rows = self.gate.band(keys, _PART, self._weights, self.people)
        return np.empty(0, np.intp) if rows is None else rows

    def _places(self, heights: Floats) -> Floats:
        """The part of the weight that lies below each row."""
        order = np.argsort(heights, kind="stable")
        below = np.empty(len(order))
        below[order] = np.cumsum(self._weights[order]) - self._weights[order] / 2
        return below / self._weights.sum()

    def _heights(self, output: int) -> Floats:
        """Without any offset, or the lowest band would be the rows with the least exposure."""
        has_offset = self.subject.held_out.offset is not None
        heights = self._raw[:, output] if has_offset else self._predictions(output)
        return heights[self.explained.rows[: len(self.people)]]

    def _predictions(self, output: int) -> Floats:
        predictions, positive = self._predicted[1], self.subject.positive
        if predictions.ndim == 1:
            return predictions
        return predictions[:, output if positive is None else positive]

    def _largest_classes(self) -> list[int]:
        rows = self.subject.held_out
        classes = rows.target if rows.has_target else self._predicted[1].argmax(axis=1)
        return sorted(self.gate.common(pd.Series(classes))[:_MOST_CLASSES])


def _largest_first(values: Floats) -> list[Indices]:
    """The features that are listed, and the rest."""
    return np.split(np.argsort(-np.abs(values), kind="stable"), [LEADING])


def _typical(column: Column, profile: Profile, values: dict[Mode, float]) -> Contribution:
    """With what most of a band's rows hold: a level, a median, or no value."""
    found = Contribution(feature=column.name, band=None, shown_value=None, values=values)
    missing = profile.missing() or 0.0
    if profile.is_label:
        found.typical, found.typical_part = profile.commonest() or (None, None)
    else:
        found.typical = profile.median()
    if missing > (found.typical_part or 0.5):
        found.band, found.typical, found.typical_part = "missing", None, missing
    return found


def _shown(cell: object) -> str | None:
    return None if pd.isna(cell) else text_of(cell)
