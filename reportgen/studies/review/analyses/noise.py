"""The noise line: the largest SHAP share that a shuffled copy of a real column earns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.measures.noise import noise_shares
from reportgen.measures.sampling import generator
from reportgen.models.base import copy_name
from reportgen.record.review import NoiseLine
from reportgen.rows import Rows
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner

_REFITS = 5
_FEATURES_PER_COPY = 10
_MOST_COPIES = 4


@dataclass(frozen=True)
class _NoiseJob(Job):
    explained: Rows
    background: pd.DataFrame
    seed: int


def noise_line(
    subject: Subject,
    settings: Settings,
    explained: Explained | Skip,
    order: list[int],
    runner: Runner,
) -> NoiseLine | Skip:
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    if isinstance(explained, Skip):
        return explained
    extras = explained.for_extras(settings)
    job = _NoiseJob(subject.model, subject.outputs, training, *extras, settings.seed)
    earned = []
    for result in job.run(runner, "Noise line", _refit, _choose_copies(subject.features, order)):
        if isinstance(result, Skip):
            return result
        earned += result["shares"].tolist()
    return NoiseLine(share=max(earned), mean_share=np.mean(earned), copies=len(earned))


def _choose_copies(features: list[str], order: list[int]) -> list[list[int]]:
    """The leading columns, dealt out to a few refits.

    Copies compete for the same spare splits, so many in one refit would set the line too low.
    """
    per_refit = min(-(-len(order) // _FEATURES_PER_COPY), _MOST_COPIES)
    taken = set(features)
    leading = [c for c in order if copy_name(features[c]) not in taken][: _REFITS * per_refit]
    return [leading[refit::_REFITS] for refit in range(min(_REFITS, len(leading)))]


@may_decline
def _refit(job: _NoiseJob, copied: list[int]) -> Result:
    rng = generator(job.seed, "noise", *copied)
    rows = (job.training, job.explained, job.background)
    return {"shares": noise_shares(job.model, *rows, copied, job.outputs, rng)}
