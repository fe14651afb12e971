"""The noise line: what columns that are known to be useless earn in a refit."""

import numpy as np

from reportgen.errors import UnsupportedModelError
from reportgen.models.base import copy_name
from reportgen.record.review import NoiseLine
from reportgen.studies.review.context import Context
from reportgen.studies.review.explained import Explained
from reportgen.studies.review.refit_tasks import NoiseJob, refit_with_noise
from reportgen.studies.review.subject import Split

_REFITS = 5
_FEATURES_PER_COPY = 10
_MOST_COPIES = 4


def choose_copies(features: list[str], order: list[int]) -> list[list[int]]:
    """The leading columns, dealt out to a few refits.

    Copies compete for the same spare splits, so many in one refit would set the line too low.
    """
    per_refit = min(-(-len(order) // _FEATURES_PER_COPY), _MOST_COPIES)
    taken = set(features)
    leading = [c for c in order if copy_name(features[c]) not in taken][: _REFITS * per_refit]
    return [leading[refit::_REFITS] for refit in range(min(_REFITS, len(leading)))]


def noise_line(
    context: Context, training: Split, explained: Explained, copies: list[list[int]]
) -> NoiseLine:
    sample, background = explained.for_extras(context.workload)
    job = NoiseJob(
        model=context.model,
        view=context.view,
        classes=len(context.subject.classes),
        train=training,
        explained=sample,
        background=background,
        seed=context.config.seed,
    )
    results = context.runner.map(
        "Noise line", refit_with_noise, job, [[*c] for c in copies], fingerprint=job.fingerprint()
    )
    for result in results:
        if "unsupported" in result:
            raise UnsupportedModelError(result["unsupported"])
    earned = np.concatenate([result["shares"] for result in results])
    return NoiseLine(share=float(earned.max()), mean_share=float(earned.mean()), copies=len(earned))
