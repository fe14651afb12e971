"""Time reportgen beside its peers, check that the answers agree, and print a Markdown table.

Every call starts from the fitted model, so conversion is included. Each contender runs in a forked
process, which gives its own peak memory and keeps a crash or a very slow peer from ending the run.
"""

import multiprocessing
import os
import re
import resource
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import click
import numpy as np
from peers_contenders import Case, Contender, ours, peers
from peers_workloads import TRAINING_ROWS, Job, Workload, workloads
from threadpoolctl import threadpool_limits

from reportgen.engine.tables import LEAST_ROWS

PACKAGES = ("shap", "woodelf-explainer", "shapiq", "lightgbm", "xgboost", "scikit-learn", "numba")
AGREEMENT = 1e-4  # of the largest value; several peers compute in float32
COMPARED_ROWS = 200
REPEAT_SECONDS = 0.4  # calls repeat for this long, or thrice that for a second call
SAMPLE_SECONDS = 0.6  # a row-by-row peer gets more rows until they take this long
BATCH_ROWS = (10_000, 100_000)  # other peers start on the first, and only past the second
PATIENCE_SECONDS = (5.0, 60.0)  # a peer is stopped once it has lost, within these bounds


@dataclass(frozen=True)
class Timing:
    seconds: float = np.inf
    mark: str = ""  # "~" if scaled from fewer rows, ">" if stopped
    megabytes: float = 0.0
    answer: np.ndarray | None = None
    fault: str = ""

    def __str__(self) -> str:
        return self.fault or f"{self.mark}{_rounded(self.seconds)}"


def _rounded(number: float) -> str:
    return np.format_float_positional(number, 3, fractional=False, trim="-")


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


@dataclass(frozen=True)
class Bench:
    clock: Callable[[], float]
    timer: int  # of the same kind; its signal ends the process
    thread_counts: tuple[int, ...]

    def best_of(self, contender: Contender, case: Case, threads: int, rows: int) -> Timing:
        case = case._replace(X=case.X.iloc[:rows])
        times: list[float] = []
        while len(times) < 30 and sum(times) < REPEAT_SECONDS * (3 if len(times) == 1 else 1):
            start = self.clock()
            answer = contender.run(case, threads)
            times.append(self.clock() - start)
            answer = np.array(answer[:COMPARED_ROWS])
        return Timing(min(times), answer=answer)

    def scaled(self, contender: Contender, case: Case, threads: int) -> Timing:
        """From two numbers of rows, so that the fixed cost is not scaled."""
        total = len(case.X)
        few = min(threads if contender.row_by_row else BATCH_ROWS[0], total)
        rows, first = few, self.best_of(contender, case, threads, few)
        timing = first
        while rows < total and timing.seconds - first.seconds < SAMPLE_SECONDS:
            growth = np.clip(1.5 * SAMPLE_SECONDS / timing.seconds, 2, 16)
            rows = min(total, int(rows * (growth if contender.row_by_row else 6)))
            timing = self.best_of(contender, case, threads, rows)
        if rows == total:
            return timing
        rest = (timing.seconds - first.seconds) * (total - few) / (rows - few)
        return Timing(first.seconds + rest, "~", answer=timing.answer)

    def measure(self, contender: Contender, case: Case, threads: int, patience: float) -> Timing:
        is_large = contender.run is not ours and len(case.X) > BATCH_ROWS[1]
        is_scaled = contender.row_by_row or is_large
        receiver, sender = multiprocessing.Pipe(duplex=False)

        def in_child() -> None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the peers' progress bars and warnings
            before = _peak_megabytes()
            with threadpool_limits(threads):
                signal.setitimer(self.timer, PATIENCE_SECONDS[1] if is_scaled else patience)
                if is_scaled:
                    timing = self.scaled(contender, case, threads)
                else:
                    timing = self.best_of(contender, case, threads, len(case.X))
            sender.send(replace(timing, megabytes=_peak_megabytes() - before))

        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        sender.close()
        with suppress(EOFError):
            return receiver.recv()
        child.join()
        if child.exitcode not in (-signal.SIGALRM, -signal.SIGPROF):
            return Timing(fault="fails")
        # Scaling makes several calls, so the time of one is not known.
        return Timing(fault="stopped") if is_scaled else Timing(patience, ">")

    def compare(self, case: Case) -> list[list[str]]:
        """One row of the table for each number of threads."""
        rows: list[list[str]] = []
        timings: dict[str, Timing] = {}
        first = None
        for threads in self.thread_counts:
            own = self.measure(Contender("reportgen", ours), case, threads, 600)
            first = first or own
            if own.answer is None or not np.array_equal(own.answer, first.answer):
                raise click.ClickException(f"reportgen failed, or changed its answer: {case.job}")
            for peer in peers(case):
                if peer.has_threads or peer.name not in timings:
                    best = min((t.seconds for t in timings.values()), default=np.inf)
                    patience = float(np.clip(best, *PATIENCE_SECONDS))
                    timing = self.measure(peer, case, threads, patience)
                    timings[peer.name] = _checked(timing, own.answer)
            rows.append([str(case.job), str(threads), str(own), *_verdict(own, timings)])
        return rows


def _checked(timing: Timing, expected: np.ndarray) -> Timing:
    if timing.answer is None:
        return timing
    theirs, own = timing.answer.ravel(), expected[: len(timing.answer)].ravel()
    agrees = theirs.size == own.size and abs(theirs - own).max() <= AGREEMENT * abs(own).max()
    return timing if agrees else Timing(fault="differs")


def _verdict(own: Timing, timings: dict[str, Timing]) -> list[str]:
    name = min(timings, key=lambda name: timings[name].seconds)
    best = timings[name]
    others = ", ".join(f"{other} {timings[other]}" for other in timings if other != name)
    ratio = "" if best.fault else f"**{best.mark}{best.seconds / own.seconds:.1f}×**"
    memory = "–" if best.answer is None else f"{best.mark}{best.megabytes:.0f}"
    return [f"{name} {best}", ratio, f"{own.megabytes:.0f} / {memory}", others]


def _case(workload: Workload, job: Job) -> Case:
    background = workload.draw(job.background, 2)[0] if job.background else None
    case = Case(workload.model, job, *workload.draw(job.rows, 1), background)
    # Compile and load the kernels here, so that no child pays for it.
    few = None if background is None else background[:2]
    for rows in (50, LEAST_ROWS) if max(job.rows, job.background) >= LEAST_ROWS else (50,):
        X, y = workload.draw(rows, 1)
        ours(case._replace(X=X, y=y, background=few), 1)
    return case


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Public data sets.")
@click.option("--threads", type=int, multiple=True, default=(1, 2), show_default=True)
@click.option("--cpu-time", is_flag=True, help="For one thread on a busy machine.")
def main(pattern: str, data: Path | None, threads: tuple[int, ...], cpu_time: bool) -> None:
    bench = Bench(time.perf_counter, signal.ITIMER_REAL, threads)
    if cpu_time:
        bench = Bench(time.thread_time, signal.ITIMER_PROF, threads)
    print(", ".join(f"{name} {_version(name)}" for name in PACKAGES), end="\n\n")
    print("| Model | Job | Threads | Seconds | Fastest right peer | Ratio | MB, us / it | Others |")
    print("|---|---|--:|--:|---|--:|--:|---|", flush=True)
    for workload in workloads(data):
        jobs = [job for job in workload.jobs if re.search(pattern, f"{workload.name} {job}")]
        # One thread, because a process that has run OpenMP threads cannot fork safely.
        with threadpool_limits(1):
            if jobs:
                workload.model.fit(*workload.draw(TRAINING_ROWS, 0))
            for job in jobs:
                for row in bench.compare(_case(workload, job)):
                    print("|", " | ".join([workload.name, *row]), "|", flush=True)


def _version(package: str) -> str:
    return sys.modules["xgboost"].__version__ if package == "xgboost" else version(package)


if __name__ == "__main__":
    main()
