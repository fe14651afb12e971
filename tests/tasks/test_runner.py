import io
import itertools
import re
import signal
import subprocess
import sys
import threading
import time
import warnings

import lightgbm  # noqa: F401  (loads OpenMP)
import pytest
from joblib import cpu_count
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_info, threadpool_limits

from reportgen.errors import DataError
from reportgen.tasks.runner import Runner, open_runner
from tests.tasks.sample_tasks import square


def test_tasks_overlap_and_results_keep_their_order():
    def wait_for_the_next(second_ended, item):
        assert item == 1 or second_ended.wait(60)
        second_ended.set()
        return {"item": item}

    results = Runner(2).map("", wait_for_the_next, threading.Event(), [0, 1], fingerprint=None)
    assert results == [{"item": 0}, {"item": 1}]


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_task_has_one_native_thread_and_the_process_is_left_as_it_was(jobs):
    def native_threads(*_):
        return {"threads": sorted({pool["num_threads"] for pool in threadpool_info()})}

    with threadpool_limits(limits=2):
        before = native_threads(), sys.getswitchinterval()
        results = Runner(jobs).map("", native_threads, None, range(4), fingerprint=None)
        assert results == [{"threads": [1]}] * 4
        assert (native_threads(), sys.getswitchinterval()) == before


def test_a_failed_task_is_reported_at_once_and_the_waiting_ones_never_start():
    started, may_end = [], threading.Event()

    def fail_or_run_on(_, item):
        if item == 0:
            raise DataError("a bad item")
        started.append(item)
        may_end.wait(60)
        return {}

    with pytest.raises(DataError, match="a bad item"):
        Runner(2).map("", fail_or_run_on, None, range(50), fingerprint=None)
    may_end.set()
    for thread in threading.enumerate():
        if thread.name.startswith("reportgen"):
            thread.join()
    assert len(started) <= 2


ENDLESS_TRAINING = """
import os, sys, lightgbm, numpy
from reportgen.cli import reporting_errors
from reportgen.tasks.runner import Runner

def train(rows, item):
    def say(env):
        if env.iteration == 0:
            os.write(1, b"training\\n")
    data = lightgbm.Dataset(rows, rows[:, 0])
    lightgbm.train({"verbose": -1, "num_threads": 1}, data, 10**7, callbacks=[say])

def command(quiet):
    Runner(2).map("", train, numpy.random.rand(5000, 5), range(9), fingerprint=None)

reporting_errors(command)(quiet=True, verbose=False)
"""


def test_ctrl_c_during_training_ends_the_process_without_a_crash():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS_TRAINING],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A suite that runs in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == process.stdout.readline() == b"training\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == (
                b"",
                b"Interrupted. No partial report was written.\n",
            )
        finally:
            process.kill()
    assert process.returncode == 130


UNSTOPPABLE_TASK = """
import os, sys, threading, time
from reportgen.tasks import runner

def fail_or_block(is_blocking, item):
    if item == 0:
        is_blocking.wait()
        time.sleep(0.1)
        raise ValueError
    try:
        is_blocking.set()
        time.sleep(1)
    finally:
        os.write(1, b"ended")

try:
    runner.Runner(2).map("", fail_or_block, threading.Event(), [0, 1], fingerprint=None)
except ValueError:
    sys.exit(3)
"""


def test_python_never_shuts_down_around_a_native_call():
    command = [sys.executable, "-c", UNSTOPPABLE_TASK]
    ended = subprocess.run(command, capture_output=True, timeout=120)
    assert (ended.returncode, ended.stdout, ended.stderr) == (3, b"ended", b"")


def test_a_quiet_runner_prints_nothing(capsys):
    with open_runner(jobs=1, cache=False, scheduler=None, progress=False) as runner:
        runner.begin("Refitting")
        assert runner.map("Trials", square, [], [], fingerprint=None) == []
        runner.map("Trials", square, [], [1], fingerprint=None)
    assert capsys.readouterr() == ("", "")


def test_pieces_share_the_workers_and_the_most_work_ahead_starts_first():
    started, running, may_end = [], threading.Semaphore(0), threading.Semaphore(0)

    def note(_, item):
        started.append(item)
        running.release()
        assert may_end.acquire(timeout=60)
        return {"item": item}

    def piece(name, ahead):
        return lambda: runner.map(name, note, None, [name] * 2, fingerprint=None, ahead=ahead)

    runner = Runner(2)
    with runner.side_by_side() as start:
        results = [start(piece("first", 0))]
        assert running.acquire(timeout=60) and running.acquire(timeout=60)
        results += [start(piece(name, ahead)) for name, ahead in [("short", 1), ("long", 9)]]
        while runner._workers._waiting.qsize() < 4:
            time.sleep(0.001)
        for _ in range(4):
            may_end.release()
            assert running.acquire(timeout=60)
        may_end.release(2)
        assert [result()[1]["item"] for result in results] == ["first", "short", "long"]
    assert started == ["first"] * 2 + ["long"] * 2 + ["short"] * 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failure_in_one_piece_ends_the_others(jobs):
    def fail(*_):
        raise DataError("a bad item")

    def endless():
        while True:
            runner.map("", square, [], [1], fingerprint=None)

    runner = Runner(jobs)
    with pytest.raises(DataError, match="a bad item"), runner.side_by_side() as start:
        start(endless)
        start(lambda: runner.map("", fail, None, [0], fingerprint=None))()
    for thread in threading.enumerate():
        if thread.name.startswith("reportgen"):
            thread.join(60)
            assert not thread.is_alive()


def test_the_time_left_covers_the_tasks_to_come_and_what_follows_them(monkeypatch):
    clock = type("Clock", (), {"monotonic": itertools.count().__next__})
    monkeypatch.setattr("reportgen.tasks.progress.time", clock)
    runner = Runner()
    runner.begin("Running")
    runner.progress.expect("Trials", 50)
    runner.progress.seconds_after = 7
    runner.map("Trials", square, [], range(10), fingerprint=None)
    assert runner.progress.line() == "Running: 10/50 tasks, 11 s so far, about 47 s left in all"


def test_the_time_left_covers_the_stages_to_come_unless_the_tasks_take_longer(monkeypatch):
    clock = type("Clock", (), {"now": 0, "monotonic": classmethod(lambda cls: cls.now)})
    monkeypatch.setattr("reportgen.tasks.progress.time", clock)
    progress = Runner().progress
    progress.seconds_after, clock.now = 3, 10
    progress.begin("Explaining", part_done=0.25)
    clock.now = 15
    assert progress.line() == "Explaining: 15 s so far, about 28 s left in all"
    progress.expect("Refits", 12)
    assert "left" not in progress.line()
    for clock.now in (15, 20):
        progress.advance("Refits")
    assert progress.line().endswith("about 53 s left in all")
    progress.expect("Refits", 0)
    clock.now = 100
    assert progress.line().endswith("about 13 s left in all")


def grow_with_lost_filters(*_):
    warnings.resetwarnings()
    RandomForestRegressor(2).fit([[0], [1]], [0, 1])
    warnings.warn("of the task itself", stacklevel=1)
    return {}


def test_filters_that_tasks_lose_neither_stay_lost_nor_bring_complaints(recwarn):
    before = list(warnings.filters)
    Runner(2).map("", grow_with_lost_filters, None, [0], fingerprint=None)
    assert [str(each.message) for each in recwarn] == ["of the task itself"]
    assert warnings.filters == before


def shown_until(stream, text):
    """What a build shows while its only task waits for `text` to appear."""

    def wait(*_):
        for _ in range(6000):
            if text in stream.getvalue():
                break
            time.sleep(0.01)
        return {}

    with open_runner(jobs=1, cache=False, scheduler=None, progress=True) as runner:
        runner.begin("Running")
        runner.map("Trials", wait, None, [0], fingerprint=None)
    return stream.getvalue()


def test_a_log_gets_plain_lines_while_one_task_runs_on(monkeypatch):
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    monkeypatch.setattr("reportgen.tasks.progress._SECONDS_BETWEEN_LINES", 0.01)
    assert re.fullmatch(r"(Running: 0/1 tasks, \d+ s so far\n){2,}", shown_until(log, "far\nRun"))


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_bar_that_honours_no_color(monkeypatch, no_color):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    shown = shown_until(terminal, "0/1")
    assert "Running: 0/1 tasks" in shown
    assert bool(re.search(r"\x1b\[[39]\d[\d;]*m", shown)) == (not no_color)


@pytest.mark.parametrize("jobs", [None, -1])
def test_no_count_of_jobs_or_minus_one_means_all_cores(jobs):
    with open_runner(jobs=jobs, cache=False, scheduler=None, progress=False) as runner:
        assert runner.jobs == cpu_count()
