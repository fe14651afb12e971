"""Time a whole review that gives reasons to every row of a large Parquet file.

    python benchmarks/reasons.py [--rows 1000000] [--cutoff 0] [--jobs N]

The model has 50 features and 300 trees. At the cutoff of 0 every row is adverse, the worst case.
"""

import sys
import tempfile
from pathlib import Path

import click
from article import timed
from large_review import write_inputs

FEATURES, TREES = 50, 300
CONFIG = """
model.path = "model.txt"
data = {{ path = "test.parquet", target = "y" }}
reasons.cutoff = {cutoff}
"""


@click.command()
@click.option("--rows", default=1_000_000)
@click.option("--cutoff", default=0.0)
@click.option("--jobs", type=int, help="All cores unless given.")
@click.option("--inputs", type=Path, hidden=True)
def main(rows: int, cutoff: float, jobs: int | None, inputs: Path | None) -> None:
    if inputs:
        write_inputs(inputs, rows, FEATURES, TREES)
        sys.exit()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        timed(__file__, "--rows", str(rows), "--inputs", folder)
        (config := folder / "review.toml").write_text(CONFIG.format(cutoff=cutoff))
        options = [f"--config={config}", f"--output={folder / 'out'}"]
        options += [f"--jobs={jobs}"] if jobs else []
        timing = timed("-m", "reportgen", "build", *options)
        with (folder / "out" / "reasons.csv").open("rb") as file:
            lines = sum(1 for _ in file) - 1
    click.echo(
        f"{rows:,} rows, {lines:,} reasons: {timing.seconds:.1f} s, "
        f"{timing.cpu_seconds:.1f} CPU s, peak {timing.peak_megabytes:,.0f} MB"
    )


if __name__ == "__main__":
    main()
