"""What stands for shuffles and verdicts in a review that scores nothing."""

import numpy as np

from reportgen.record.review import Evidence
from reportgen.studies.review.analyses.shuffles import Shuffles
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.verdicts import Verdicts

NO_SHUFFLES = Shuffles({}, {}, np.empty(0))


def untested(features: list[str], order: list[int], why: Skip) -> Verdicts:
    listed = [
        Evidence(name=features[c], verdict="untested", shuffle=None, refit=None) for c in order
    ]
    return Verdicts(listed, [], None, {}, why)
