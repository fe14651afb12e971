"""Time whole default reviews, uncached and with HTML and PDF, beside a release and a plain script.

Usage: python benchmarks/reviews.py DATA_FOLDER RELEASE [CASE ...] [--cases FOLDER]

DATA_FOLDER holds Telco-Customer-Churn.csv and housing.csv. RELEASE is a folder with another
version of the package in it, as `pip install --no-deps --target RELEASE CHECKOUT` makes.
It needs idle cores, Linux or macOS, and about 80 minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from article import REPOSITORY, Timing, timed
from review_cases import CASES, TARGET, WITHOUT_TRAINING_ROWS

HERE = Path(__file__).parent
PLAIN_STOPS_AT = 10  # times our own time
FROM_PYTHON = f"""
import sys, pathlib, joblib, pandas, reportgen
case, output = map(pathlib.Path, sys.argv[1:])
def rows(name):
    table = pandas.read_parquet(case / name) if (case / name).exists() else None
    return None if table is None else (table, table.pop("{TARGET}"))
model = joblib.load(case / "model.joblib") if (case / "model.joblib").exists() else None
test, train = rows("test.parquet"), rows("train.parquet")
reportgen.review(model, *test, train=train, output=output, cache=False)
"""


def run(package: Path, *arguments: str | Path) -> Timing:
    """-P keeps the current folder's package from being found first."""
    return timed("-P", *arguments, PYTHONPATH=str(package))


def build(package: Path, case: Path, output: Path) -> Timing:
    model = "model.txt" if (case / "model.txt").exists() else "model.joblib"
    files = {"--model": model, "--data": "test.parquet", "--train": "train.parquet"}
    given = [w for key, name in files.items() if (case / name).exists() for w in (key, case / name)]
    options = ["--target", TARGET, "--trust-pickle", "--no-cache", "--output", output]
    return run(package, "-m", "reportgen", "build", *given, *options)


def plain(case: Path, ours: Path, our_seconds: float) -> tuple[str, float]:
    """The script's time, and its mark: scaled from a sample, or stopped there."""
    study = json.loads((ours / "record.json").read_text())["study"]
    rows = study["attribution"]["rows"], (study["interactions"] or {"rows": 1})["rows"]
    stop = PLAIN_STOPS_AT * our_seconds
    command = [HERE / "review_plain.py", case, *map(str, rows), "--sample", str(stop)]
    said = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    last = said.stdout.split()[-1]
    return last[0], float(last[1:])


def line(name: str, ours: Timing, from_python: str, release: Timing, script: str) -> str:
    cells = [
        *(name, f"{ours.seconds:.1f}", from_python, f"{ours.peak_megabytes:,.0f}"),
        f"{ours.silence:.1f}",
        f"{release.seconds:.1f} ({release.seconds / ours.seconds:.1f}×)",
    ]
    return f"| {' | '.join([*cells, script])} |"


def compare(name: str, case: Path, release: Path, folder: Path) -> None:
    packages = {"ours": REPOSITORY, "release": release}
    ours, theirs = (
        build(package, case, folder / name / side) for side, package in packages.items()
    )
    from_python = run(REPOSITORY, "-c", FROM_PYTHON, case, folder / name / "python")
    script = ""
    if name not in WITHOUT_TRAINING_ROWS:
        mark, seconds = plain(case, folder / name / "ours", ours.seconds)
        script = f"{mark}{seconds:,.0f} ({mark}{seconds / ours.seconds:.0f}×)"
    print(line(name, ours, f"{from_python.seconds:.1f}", theirs, script), flush=True)
    if name == "churn":
        ours, theirs = (
            min(
                (run(package, "-m", "reportgen", "render", folder / name / side) for _ in range(3)),
                key=lambda timing: timing.seconds,
            )
            for side, package in packages.items()
        )
        print(line("render", ours, "", theirs, ""), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("names", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--cases", type=Path, help="keep the models and data here, for reuse")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, release = Path(temporary), asked.release.resolve()

        def saved(name: str) -> Path:
            case = (asked.cases or folder / "cases").resolve() / name
            # In a process of its own, since a child's peak memory starts from its parent's.
            if not (case / "test.parquet").exists():
                timed(HERE / "review_cases.py", name, asked.data.resolve(), case)
            return case

        for side, package in enumerate((REPOSITORY, release)):  # compiles the kernels
            build(package, saved("churn"), folder / f"first-{side}")
        print("| Review | Command | Python | Peak MB | Longest silence | Release | Plain script |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name in asked.names:
            compare(name, saved(name), release, folder)


if __name__ == "__main__":
    main()
