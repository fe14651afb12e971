"""Time the whole reference experiment beside the plain script, and the commands that follow it.

Usage: python benchmarks/article.py [--repeats N] [--plain SHARES.csv SECONDS]
It needs idle cores, and Linux or macOS. It exits with 1 if the shares disagree.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
SHARE_TOLERANCE = 1e-6
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest single process
    silence: float = 0.0  # the most seconds without a line of output


def timed(*arguments: str | Path, **variables: str) -> Timing:
    """Run Python with these arguments and extra environment variables."""
    moments, said = [time.perf_counter()], []
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=REPOSITORY,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    for line in process.stdout or ():
        moments.append(time.perf_counter())
        said.append(line)
    _, status, usage = os.wait4(process.pid, 0)
    moments.append(time.perf_counter())
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, arguments))} failed:\n{''.join(said)}")
    return Timing(
        moments[-1] - moments[0],
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * MAXRSS_BYTES / 1e6,
        max(later - earlier for earlier, later in pairwise(moments)),
    )


def typical(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.median(timing.seconds for timing in timings),
        statistics.median(timing.cpu_seconds for timing in timings),
        max(timing.peak_megabytes for timing in timings),
    )


def time_reportgen(folder: Path, repeats: int) -> dict[str, Timing]:
    """The first build compiles the kernels into an empty cache, which the others then use."""

    def reportgen(*arguments: str | Path) -> Timing:
        return timed("-m", "reportgen", *arguments, NUMBA_CACHE_DIR=str(folder / "kernels"))

    def build(name: str) -> Timing:
        return reportgen(
            "build", "--config", "article.toml", "--no-cache", "--output", folder / name
        )

    # An installed package has its bytecode, and a checkout may not.
    timed("-m", "compileall", "-q", "reportgen")
    first, warm = folder / "first", folder / "warm0"
    return {
        "build, first run": build("first"),
        "build": typical([build(f"warm{repeat}") for repeat in range(repeats)]),
        "--help": typical([reportgen("--help") for _ in range(repeats)]),
        "diff": typical([reportgen("diff", first, warm) for _ in range(repeats)]),
        "render": typical([reportgen("render", warm) for _ in range(repeats)]),
    }


def largest_share_difference(plain: Path, ours: Path) -> tuple[int, float]:
    """The number of shares, and NaN if either table lacks one that the other has."""
    # Imported after the timings: a child's peak memory starts from its parent's.
    import pandas as pd

    keys = ["rho", "seed", "method", "feature"]
    expected, actual = (pd.read_csv(path).set_index(keys)["share"] for path in (plain, ours))
    difference = (expected - actual).abs()
    return len(difference), difference.max(skipna=False)


def print_table(timings: dict[str, Timing], plain_seconds: float) -> None:
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}\n")
    print("| Command | Seconds | CPU seconds | Peak MB | Faster than the plain script |")
    print("|---|--:|--:|--:|--:|")
    for name, timing in timings.items():
        ratio = f"{plain_seconds / timing.seconds:.1f}×" if name.startswith("build") else ""
        print(
            f"| {name} | {timing.seconds:.2f} | {timing.cpu_seconds:.2f} "
            f"| {timing.peak_megabytes:.0f} | {ratio} |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    parser.add_argument(
        "--plain",
        nargs=2,
        metavar=("SHARES.csv", "SECONDS"),
        help="reuse an earlier run of article_plain.py",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timings = time_reportgen(folder, options.repeats)
        if options.plain:
            shares, plain_seconds = Path(options.plain[0]), float(options.plain[1])
        else:
            shares = folder / "plain.csv"
            timings = {"plain script": timed("benchmarks/article_plain.py", shares)} | timings
            plain_seconds = timings["plain script"].seconds
        count, difference = largest_share_difference(shares, folder / "warm0/tables/importance.csv")
    print_table(timings, plain_seconds)
    print(f"\nLargest difference in {count} shares: {difference:.1e}")
    return 0 if difference <= SHARE_TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
