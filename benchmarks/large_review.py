"""Time whole reviews of a large Parquet file, without refits, and at a tenth of each size.

Usage: python benchmarks/large_review.py
It needs idle cores, 6 GB of memory and 2 GB of temporary disk.
"""

import sys
import tempfile
from pathlib import Path

from article import timed

SIZES = [(1_000_000, 100), (100_000, 100), (100_000, 1_000), (1_000_000, 10)]
TRAINING_ROWS = 10_000
TREES = 500


def write_inputs(folder: Path, rows: int, features: int, trees: int = TREES) -> None:
    import lightgbm
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(0)
    values = generator.normal(size=(rows + TRAINING_ROWS, features))
    table = pd.DataFrame(values, columns=[f"x{n}" for n in range(features)], copy=False)
    score = values @ (2 / np.arange(1, features + 1)) + values[:, 0] * values[:, 1]
    target = (score + generator.logistic(size=len(score)) > 0).astype(int)
    model = lightgbm.LGBMClassifier(n_estimators=trees, learning_rate=0.03, verbose=-1)
    model.fit(table[rows:], target[rows:]).booster_.save_model(folder / "model.txt")
    table[:rows].assign(y=target[:rows]).to_parquet(folder / "test.parquet", index=False)


def main() -> None:
    print("| Rows | Features | Seconds | Peak MB | PDF MB |\n|--:|--:|--:|--:|--:|")
    for rows, features in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In a process of its own, since a child's peak memory starts from its parent's.
            timed(__file__, folder, str(rows), str(features))
            inputs = ["--model", folder / "model.txt", "--data", folder / "test.parquet"]
            timing = timed(
                "-m", "reportgen", "build", *inputs, "--target", "y", "--output", folder / "out"
            )
            pdf = (folder / "out" / "report.pdf").stat().st_size / 1e6
        cost = f"{timing.seconds:.1f} | {timing.peak_megabytes:,.0f} | {pdf:.1f}"
        print(f"| {rows:,} | {features:,} | {cost} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write_inputs(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
    else:
        main()
