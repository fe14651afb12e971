"""What a study hands over to be recorded."""

from dataclasses import dataclass, field

import pandas as pd
from pydantic import JsonValue

from reportgen.record.common import Check, Exactness, Input
from reportgen.record.experiment import Experiment
from reportgen.record.review import Review


@dataclass
class Outcome:
    study: Experiment | Review
    used: dict[str, JsonValue]  # every setting that applied, by dotted key, as it was used
    packages: set[str]  # the model libraries whose versions matter
    exactness: list[Exactness]
    checks: list[Check]
    rows: pd.DataFrame
    inputs: list[Input] = field(default_factory=list)
    reasons: pd.DataFrame | None = None  # one line for each reason of each adverse row
