"""The second process: it changes no byte, and nothing of it is left behind."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from reportgen.render import press as pressing
from reportgen.render.files import files_of
from reportgen.render.press import open_press
from tests.small import presented

posix = pytest.mark.skipif(os.name != "posix", reason="It sends signals")


@pytest.fixture
def opened(monkeypatch):
    """Opens a press, as on two cores before any PDF was made."""
    monkeypatch.setattr(pressing, "_cores", lambda: 2)

    def open_one(formats=("pdf",), jobs=None):
        monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
        return open_press(formats, jobs)

    return open_one


def there(press, work):
    """The result, once the other process has had its turn."""
    result = press.start(work)
    press._queue.submit(int).result()
    return result()


def test_the_files_are_the_same_whichever_process_makes_them(
    opened, small_experiment, wide_review, monkeypatch
):
    records = [
        presented(wide_review, sections=["default"]),
        presented(small_experiment, sections=["shares", "misattribution"]),
    ]
    expected = [files_of(record, ["html", "pdf"]) for record in records]
    with opened() as press:
        start = press.start

        def start_and_wait(work):
            result = start(work)
            press._queue.submit(int).result()
            return result

        monkeypatch.setattr(press, "start", start_and_wait)
        assert [files_of(record, ["html", "pdf"], press) for record in records] == expected
        assert press.start(os.getpid)() == press.process.pid


def test_work_that_cannot_be_done_there_is_done_here(opened, monkeypatch):
    monkeypatch.setattr(pressing, "_warm_up", int)
    with opened() as press:
        assert there(press, lambda: os.getpid()) == os.getpid()
        assert there(press, partial(print, "noise")) is None
        assert there(press, os.getpid) == press.process.pid
        assert press.share([partial(abs, -n) for n in range(50)]) == list(range(50))
        with pytest.raises(ValueError, match="not a number"):
            there(press, partial(float, "not a number"))
        assert there(press, os.getpid) == os.getpid()


@pytest.mark.parametrize(("formats", "jobs"), [(["pdf"], 1), (["html"], None), ([], None)])
def test_no_process_starts_for_one_job_or_without_a_pdf(opened, formats, jobs):
    with opened(formats, jobs) as press:
        assert press is None


@posix
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "terminated"])
def test_a_script_without_a_main_guard_runs_once_and_leaves_no_process(tmp_path, sent):
    (script := tmp_path / "script.py").write_text(
        "import os, signal, time\n"
        "from reportgen.render import press as pressing\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "pressing._cores, pressing._warm_up = lambda: 2, int\n"
        "open('runs', 'a').write('run')\n"
        "with pressing.open_press(['pdf']) as press:\n"
        "    result = press.start(os.getpid)\n"
        "    press._queue.submit(int).result()\n"
        "    print(result(), flush=True)\n"
        "    time.sleep(60)\n"
    )
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as parent:
        child = int(parent.stdout.readline())
        assert child != parent.pid and is_running(child)
        parent.send_signal(sent)
    deadline = time.monotonic() + 30
    while is_running(child) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(child)
    assert (tmp_path / "runs").read_text() == "run"
    assert list(scratch.iterdir()) == []


def is_running(pid):
    """A zombie has ended, though a container may have nothing to collect it."""
    try:
        os.kill(pid, 0)
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return sys.platform != "linux"
