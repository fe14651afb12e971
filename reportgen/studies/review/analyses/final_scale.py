"""Cases in the unit that the whole model predicts in, such as dollars for trees on their logs."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.record.privacy import rounded
from reportgen.record.review import Case, FinalScale, Mark
from reportgen.rows import Floats
from reportgen.studies.review.subject import Subject
from reportgen.terms import Mode

_DIGITS = 3
_MOST_DIGITS = 5
_GRID = 1001
_PLACES = (0.08, 0.29, 0.5, 0.71, 0.92)  # along a chart, where marks are sought
_LEAST_GAP = 0.12
_ENOUGH_MARKS = 3


def add_final_scales(subject: Subject, cases: Sequence[Case], bases: Mapping[Mode, float]) -> None:
    """Where one explained output, with a wrapper or an offset, gives the prediction."""
    model = subject.model
    has_offset = subject.held_out.offset is not None and model.unit != "target"
    is_one = model.n_outputs == 1 or (model.task == "binary" and model.unit == "probability")
    if not (cases and is_one and (model.wrappers or has_offset)):
        return
    # Beyond the cases, a transformer of quantiles would give the extreme targets away.
    ends = [*bases.values(), *(case.raw for case in cases)]
    starts = _final(subject, np.array([*bases.values()])).tolist()

    def marks(case: Case, mode: Mode) -> list[Mark]:
        steps = [part.values[mode] for part in case.contributions]
        passed = np.append(bases[mode] + np.cumsum([0, *steps]), case.raw)
        grid = np.linspace(max(passed.min(), min(ends)), min(passed.max(), max(ends)), _GRID)
        return _marks(grid, _final(subject, grid), np.ptp(passed))

    for case in cases:
        case.final = FinalScale(
            base={mode: rounded(v, _DIGITS) for mode, v in zip(bases, starts, strict=True)},
            marks={mode: marks(case, mode) for mode in bases},
        )


def _final(subject: Subject, explained: Floats) -> Floats:
    """The predictions at these values of the explained output."""
    model, positive = subject.model, subject.positive
    if positive is None:
        return model.link(explained[:, None])
    if model.n_outputs == 1:
        return model.link(subject.outputs.sign * explained[:, None])[:, positive]
    both = np.column_stack([1 - explained, explained])
    return model.link(both if positive else both[:, ::-1])[:, positive]


def _marks(grid: Floats, values: Floats, width: float) -> list[Mark]:
    """The roundest predictions that are spread along the grid, each where it is reached."""
    sought = np.quantile(values, _PLACES)
    for digits in range(2, _MOST_DIGITS + 1):
        marks: list[Mark] = []
        for value in sorted({rounded(float(each), digits) for each in sought}):
            raw = float(np.interp(value, values, grid))
            is_apart = not marks or raw - marks[-1].raw >= _LEAST_GAP * width
            if values[0] <= value <= values[-1] and is_apart:
                marks.append(Mark(raw=raw, prediction=value))
        if len(marks) >= _ENOUGH_MARKS or (digits >= _DIGITS and marks):
            break
    return marks
