"""How often unrelated flags are taken for dummies, and how often real dummies are recognised.

python benchmarks/dummies.py
"""

import numpy as np
import pandas as pd

from reportgen.inputs.dummies import find_dummies

TRIES = 2000


def joins_flags(rows: int, random: np.random.Generator) -> bool:
    """2 to 40 independent flags with one prefix, each set in 0.3% to 100% of the rows."""
    rates = 10 ** random.uniform(-2.5, random.uniform(-2, 0), random.choice([2, 3, 5, 10, 40]))
    flags = pd.DataFrame(random.random((rows, len(rates))) < rates, dtype=float)
    return bool(find_dummies([flags.add_prefix("tag_")]))


def recognises(rows: int, random: np.random.Generator, drop_first: bool) -> bool:
    """A column of 3 to 12 labels, with shares drawn uniformly."""
    shares = random.dirichlet(np.ones(random.integers(3, 13)))
    labels = pd.Categorical(random.choice(len(shares), rows, p=shares), range(len(shares)))
    dummies = pd.get_dummies(labels, prefix="shop", drop_first=drop_first, dtype=float)
    return [len(each.columns) for each in find_dummies([dummies])] == [dummies.shape[1]]


def main() -> None:
    print("| Rows | Flags joined | Dummies recognised | With `drop_first` |\n|---|---|---|---|")
    for rows in (100, 1000, 10_000):
        random = np.random.default_rng(rows)
        joined = np.mean([joins_flags(rows, random) for _ in range(TRIES)])
        whole, dropped = (
            np.mean([recognises(rows, random, drop_first) for _ in range(TRIES)])
            for drop_first in (False, True)
        )
        print(f"| {rows:,} | {joined:.2%} | {whole:.1%} | {dropped:.1%} |")


if __name__ == "__main__":
    main()
