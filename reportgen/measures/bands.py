"""Cutting rows into bands of similar values, each with enough people to be shown."""

import numpy as np

from reportgen.rows import Floats, Indices

MOST_BANDS = 10
_SLACK = 1e-6  # fractions of a person add up to a hair under a whole one


def bands_of(values: Floats, people: Floats, least: int) -> list[Indices]:
    """Tenths of the rows, the lowest first, or fewer bands. Equal values stay together."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(order))
    counted = np.cumsum(people[order])[ends - 1] if len(order) else np.zeros(1)
    total, done, cuts = counted[-1], 0.0, []
    if total < least - _SLACK:
        return []
    for left in range(min(MOST_BANDS, len(ends), int(total / least + _SLACK)), 1, -1):
        first, beyond = np.searchsorted(counted, [done + least - _SLACK, total - least + _SLACK])
        if first >= beyond:
            break
        # A few values each get a band; of many, a common one must not swallow its neighbours.
        aim = done if len(ends) <= MOST_BANDS else done + (total - done) / left
        cut = first + int(np.abs(counted[first:beyond] - aim).argmin())
        done = counted[cut]
        cuts.append(ends[cut])
    return np.split(order, cuts)
