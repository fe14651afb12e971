"""Seeded damage to the input of a parser. REPORTGEN_FUZZ=50 tries fifty times as many."""

import os
import random


def mutants(samples, pieces, count):
    """Samples with a few spans removed, repeated, cut off, or replaced by one of `pieces`."""
    for seed in range(count * int(os.environ.get("REPORTGEN_FUZZ", "1"))):
        rng = random.Random(seed)
        content = rng.choice(samples)
        for _ in range(rng.choice([1, 1, 2, 3, 8])):
            # Half of the changes hit the start, where a file says how it is laid out.
            start = rng.randint(0, rng.choice([len(content), min(len(content), 60)]))
            end = start + rng.choice([0, 0, 1, 2, 10, 100, len(content)])
            span, piece = content[start:end], rng.choice(pieces)
            middle = rng.choice([span[:0], span * 2, piece, piece, piece * rng.choice([3, 400])])
            content = content[:start] + middle + content[end:]
        yield seed, content
