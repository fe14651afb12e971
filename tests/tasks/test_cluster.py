"""Against a real scheduler and real workers, all on loopback."""

import json
import os
import pickle
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from reportgen.config.file import make_config
from reportgen.errors import BuildError, DataError, InputError
from reportgen.record.common import Presentation
from reportgen.recording import record_of
from reportgen.studies.experiment.run import run_experiment
from reportgen.tasks.remote import refuse_other_environment
from reportgen.tasks.runner import Runner, open_runner
from tests.tasks.sample_tasks import Stamped, square, whereabouts

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
EXPERIMENT = {
    "experiment": {"rows": 400, "seeds": [0, 1, 2, 3], "grid": {"rho": [0.0, 0.5, 0.9]}},
    "model": {"params": {"n_estimators": 20}},
    "shap": {"rows": 50, "audit_rows": 0},
}


class Dask:
    """Processes that each have a working folder of their own."""

    def __init__(self, folder):
        self.folder, self.processes, self.hides_reportgen = folder, [], False

    def start(self, *arguments):
        home = self.folder / str(len(self.processes))
        home.mkdir()
        if self.hides_reportgen:
            (home / "reportgen.py").write_text("raise ImportError('not installed')")
        paths = {"PYTHONPATH": str(Path(__file__).parents[2]), "TMPDIR": str(home)}
        with (home / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            self.processes.append(
                subprocess.Popen(command, cwd=home, env=os.environ | paths, stdout=log, stderr=log)
            )

    def start_scheduler(self):
        note = self.folder / "scheduler.json"
        self.start("scheduler", "--port", "0", "--scheduler-file", note)
        for _ in range(1200):
            if note.exists() and note.read_text().rstrip().endswith("}"):
                break
            time.sleep(0.1)
        self.address = json.loads(note.read_text())["address"]

    def have_workers(self, count):
        for _ in range(count - len(self.workers)):
            self.start("worker", self.address, "--no-nanny", "--nthreads", "1")
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    @property
    def workers(self):
        return [process for process in self.processes[1:] if process.poll() is None]

    def runner(self):
        return open_runner(jobs=1, cache=False, scheduler=self.address, progress=False)


def kill(*processes):
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    try:
        dask.start_scheduler()
        yield dask
    finally:
        kill(*dask.processes)


def after_results(runner, count, action):
    """Have `action` happen midway, when so many results have come back."""
    run, seen = runner.cluster.run, []

    def watched(task, shared, items, finished):
        def note(index, content):
            finished(index, content)
            seen.append(index)
            if len(seen) == count:
                action()

        run(task, shared, items, note)

    runner.cluster.run = watched


def test_each_worker_gets_the_data_once(cluster):
    cluster.have_workers(2)
    items = [{"n": [n, "work"]} for n in range(30)]
    with cluster.runner() as runner:
        results = runner.map("", whereabouts, Stamped(), items, fingerprint=None)
        results += runner.map("", whereabouts, Stamped(), items, fingerprint=None)
    assert [result["item"] for result in results] == items * 2
    assert {result["process"] for result in results} == {w.pid for w in cluster.workers}
    assert len({result["stamp"] for result in results}) == 2


def test_a_tasks_own_error_comes_back(cluster):
    cluster.have_workers(2)
    with pytest.raises(DataError, match="a bad item"), cluster.runner() as runner:
        runner.map("", square, [], [1, "bad"], fingerprint=None)


def test_workers_with_other_code_are_refused_before_the_work(cluster, monkeypatch):
    cluster.have_workers(2)
    monkeypatch.setattr("reportgen.tasks.environment.SOURCE_HASH", "newer")
    message = r"worker tcp://.* has reportgen source \w+ \(here newer\)"
    with pytest.raises(InputError, match=message), cluster.runner():
        pass


def test_no_bytecode_is_sent_before_the_workers_python_is_known(cluster, monkeypatch):
    cluster.have_workers(2)
    sent, run = [], distributed.Client.run

    def watched(client, function, **options):
        sent.append(pickle.dumps(function))  # fails for what cannot travel by name
        return run(client, function, **options)

    monkeypatch.setattr(distributed.Client, "run", watched)
    with cluster.runner():
        assert sent


def test_every_task_checks_its_worker_again(cluster):
    cluster.have_workers(2)
    with pytest.raises(InputError, match=r"shap \S+ \(here 99\)"), cluster.runner() as runner:
        runner.cluster._environment["shap"] = "99"
        runner.map("", square, [], [1], fingerprint=None)


def test_a_worker_may_lack_a_model_library_but_not_have_another_version():
    expected = {"shap": "1", "xgboost": "2"}
    refuse_other_environment("It", {"shap": "1", "catboost": "3"}, expected)
    with pytest.raises(InputError, match=r"shap missing \(here 1\), xgboost 3 \(here 2\)"):
        refuse_other_environment("It", {"xgboost": "3"}, expected)


def test_the_record_equals_the_local_one_though_a_worker_dies_midway(cluster):
    def record(runner):
        config = make_config(EXPERIMENT, source="Test")
        return record_of(run_experiment(config, runner), config, Presentation(), None)

    local = record(Runner(2))
    cluster.have_workers(2)
    with cluster.runner() as runner:
        after_results(runner, 3, lambda: kill(cluster.workers[0]))
        remote = record(runner)
    assert len(cluster.workers) == 1
    assert remote.id == local.id and remote.rows.equals(local.rows)


def test_losing_or_lacking_all_workers_is_reported(cluster, monkeypatch):
    cluster.have_workers(1)
    monkeypatch.setattr("reportgen.tasks.dask.WORKER_SECONDS", 0.3)
    with pytest.raises(BuildError, match="has had no workers"), cluster.runner() as runner:
        after_results(runner, 2, lambda: kill(*cluster.workers))
        runner.map("", whereabouts, Stamped(), range(200), fingerprint=None)
    with pytest.raises(BuildError, match="has had no workers"), cluster.runner():
        pass


def test_a_worker_without_reportgen_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster, "hides_reportgen", True)
    cluster.have_workers(len(cluster.workers) + 1)
    try:
        with pytest.raises(InputError, match=r"worker \S+ cannot run reportgen"), cluster.runner():
            pass
    finally:
        kill(cluster.workers[-1])


def test_a_lost_scheduler_is_reported(tmp_path):
    dask = Dask(tmp_path)
    try:
        dask.start_scheduler()
        dask.have_workers(1)
        with pytest.raises(BuildError, match="was lost"), dask.runner() as runner:
            after_results(runner, 2, lambda: kill(dask.processes[0]))
            runner.map("", whereabouts, Stamped(), range(200), fingerprint=None)
    finally:
        kill(*dask.processes)


def test_an_unreachable_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr("reportgen.tasks.dask.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(BuildError, match=f"No Dask scheduler answers at {address}"),
            open_runner(jobs=1, cache=False, scheduler=address, progress=False),
        ):
            pass
