import errno
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from filelock import FileLock

from reportgen.errors import BuildError, InputError
from reportgen.output.folder import LOCK, check_writable, publish
from reportgen.output.loading import load
from reportgen.output.verify import verify_files
from tests.record.samples import files_of, review, visible

OLD = review()
NEW = review({"a": 0.2, "b": 0.8})
JAPANESE = review(language="ja")
OLD_FILES = files_of(OLD, "charts/gone.svg")
NEW_FILES = files_of(NEW, "figures/added.svg")
ENTRY = f"history/2026-01-01-{OLD.id}"
STEPS = ("mkdir", "rmdir", "symlink", "replace", "unlink", "fsync")


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def folder(tmp_path):
    publish(tmp_path / "out", OLD, OLD_FILES)
    return tmp_path / "out"


def report(folder):
    own = visible(folder).items()
    return {name: data for name, data in own if not name.startswith(("history/", "manifest.json"))}


def is_tidy(folder):
    paths = list(folder.rglob("*"))
    return not any(
        path.is_symlink()
        or (path.name.startswith(".") and path.name != LOCK)
        or (path.is_dir() and not any(path.iterdir()))
        for path in paths
    )


def verifies(folder):
    return {result.status for result in verify_files(folder, load(folder), None)} == {"ok"}


def before_each_step(patch, action):
    """Call `action` ahead of every change to the file system, except those that it makes."""
    inside = []

    def watched(real):
        def step(*args, **kwargs):
            if not inside:
                inside.append(True)
                try:
                    action()
                finally:
                    inside.clear()
            return real(*args, **kwargs)

        return step

    for name in STEPS:
        patch.setattr(os, name, watched(getattr(os, name)))


def test_another_record_moves_the_earlier_report_whole_into_history(folder):
    publish(folder, NEW, NEW_FILES)
    assert report(folder) == NEW_FILES
    assert report(folder / ENTRY) == OLD_FILES
    assert verifies(folder) and verifies(folder / ENTRY) and is_tidy(folder)


def test_the_same_record_with_another_log_makes_no_history(tmp_path):
    publish(tmp_path, OLD, OLD_FILES | {"build.log": b"1 s"})
    first = visible(tmp_path)
    publish(tmp_path, OLD, OLD_FILES | {"build.log": b"2 s"})
    assert visible(tmp_path) == first | {"build.log": b"2 s"}


def test_one_format_of_the_same_record_keeps_the_other_files(folder):
    publish(folder, OLD, {"record.json": OLD.to_json(), "report.html": b"restyled"})
    assert report(folder) == OLD_FILES | {"report.html": b"restyled"}
    assert verifies(folder) and not (folder / "history").exists()


def test_one_format_in_another_language_leaves_no_file_in_the_first(folder):
    files = {"record.json": JAPANESE.to_json(), "report.html": b"ja"}
    publish(folder, JAPANESE, files)
    assert report(folder) == files | {"rows.parquet": OLD_FILES["rows.parquet"]}
    assert report(folder / ENTRY) == OLD_FILES
    assert verifies(folder)


def test_history_keeps_each_distinct_report_once(folder):
    for record in (JAPANESE, OLD, JAPANESE, OLD):
        publish(folder, record, OLD_FILES if record is OLD else files_of(record))
    entries = sorted((folder / "history").iterdir())
    assert [load(entry).presentation.language for entry in entries] == ["en", "ja"]


@pytest.mark.parametrize("record", [OLD, NEW], ids=["same", "other"])
@pytest.mark.parametrize("name", ["report.html", "record.json", "manifest.json", "tables/a.csv"])
def test_an_edited_file_is_kept_in_history(folder, record, name):
    (folder / name).write_bytes(b"my notes")
    publish(folder, record, files_of(record))
    assert (folder / ENTRY / name).read_bytes() == b"my notes"
    assert verifies(folder)


@pytest.mark.parametrize("name", ["record.json", "manifest.json"])
def test_a_report_that_lost_a_file_still_goes_to_history(folder, name):
    (folder / name).unlink()
    publish(folder, NEW, NEW_FILES)
    assert (folder / ENTRY / "report.pdf").read_bytes() == OLD_FILES["report.pdf"]
    assert verifies(folder)


def test_a_bare_copy_of_the_record_is_rendered_in_place(tmp_path):
    (tmp_path / "record.json").write_bytes(OLD.to_json())
    publish(tmp_path, OLD, OLD_FILES)
    assert report(tmp_path) == OLD_FILES and not (tmp_path / "history").exists()


def test_the_users_files_are_not_touched(folder):
    own = [folder / name for name in ("notes.txt", "tables/mine.csv", "charts/x.svg", "build.log")]
    for path in own:
        path.write_text("mine")
    before = [(path.stat().st_ino, path.stat().st_ctime_ns) for path in own]
    publish(folder, NEW, NEW_FILES | {"build.log": b"timings"})
    assert [(path.stat().st_ino, path.stat().st_ctime_ns) for path in own] == before
    assert report(folder / ENTRY) == OLD_FILES


@pytest.mark.parametrize(
    "name", ["report.html", "record.json", "manifest.json", "tables", "tables/a.csv"]
)
def test_a_users_file_with_one_of_our_names_stops_the_build(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name} is in the way"):
        publish(tmp_path, OLD, OLD_FILES)
    assert visible(tmp_path) == {name: b"{}"}


def test_a_users_link_in_place_of_our_file_is_not_followed(folder, tmp_path):
    (tmp_path / "mine").write_text("mine")
    (folder / "report.html").unlink()
    (folder / "report.html").symlink_to(tmp_path / "mine")
    with pytest.raises(InputError, match="in the way"):
        publish(folder, NEW, NEW_FILES)
    assert (folder / "report.html").read_text() == "mine"


def test_a_manifest_cannot_claim_a_file_outside_its_folder(folder, tmp_path):
    (tmp_path / "mine").write_text("mine")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace("charts/gone.svg", "../mine"))
    publish(folder, NEW, NEW_FILES)
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_private_report_stays_private(folder):
    (folder / "report.html").chmod(0o600)
    publish(folder, NEW, NEW_FILES)
    for path in (folder / "report.html", folder / ENTRY / "report.html"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_folder_may_be_the_working_directory_or_a_link(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    publish(Path(), NEW, NEW_FILES)
    assert report(Path()) == NEW_FILES
    (tmp_path / "link").symlink_to(folder)
    publish(tmp_path / "link", OLD, OLD_FILES)
    assert (tmp_path / "link").is_symlink() and report(folder) == OLD_FILES


@pytest.mark.parametrize("is_first", [False, True], ids=["rebuild", "first build"])
def test_a_kill_at_any_step_leaves_one_whole_report(folder, tmp_path, monkeypatch, is_first):
    if is_first:
        folder = tmp_path / "empty"
        folder.mkdir()
    before, states = visible(folder), []

    def copy_state():
        states.append(shutil.copytree(folder, tmp_path / str(len(states)), symlinks=True))

    with monkeypatch.context() as patch:
        before_each_step(patch, copy_state)
        publish(folder, NEW, NEW_FILES)
    after = visible(folder)

    seen = [visible(state) for state in states]
    assert before in seen and after in seen
    assert all(files in (before, after) for files in seen)
    for state in states:
        check_writable(state, ["html", "pdf"])
        publish(state, NEW, NEW_FILES)
        assert visible(state) == after and is_tidy(state)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space"), BuildError), (KeyboardInterrupt(), KeyboardInterrupt)],
    ids=["full disk", "Ctrl-C"],
)
def test_a_failure_at_any_step_leaves_one_tidy_report(
    folder, tmp_path, monkeypatch, failure, raised
):
    before = visible(folder)
    whole = shutil.copytree(folder, tmp_path / "whole")
    steps = []
    with monkeypatch.context() as patch:
        before_each_step(patch, lambda: steps.append(1))
        publish(whole, NEW, NEW_FILES)
    outcomes = []
    for failing in range(0, len(steps), 3):
        state, step = shutil.copytree(folder, tmp_path / str(failing)), count()

        def fail(step=step, failing=failing):
            if next(step) == failing:
                raise failure

        with monkeypatch.context() as patch:
            before_each_step(patch, fail)
            try:
                publish(state, NEW, NEW_FILES)
            except raised:
                outcomes.append(visible(state) == before)
        assert visible(state) in (before, visible(whole))
        assert not any(path.is_symlink() for path in state.rglob("*"))
        assert not (state / ".reportgen-swap").exists()
    assert any(outcomes)


def test_a_file_system_without_links_gets_the_same_files(folder, tmp_path, monkeypatch):
    usual = shutil.copytree(folder, tmp_path / "usual")
    publish(usual, NEW, NEW_FILES)

    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "symlink", refuse)
    publish(folder, NEW, NEW_FILES)
    assert visible(folder) == visible(usual) and is_tidy(folder)


def test_builds_into_one_folder_neither_mix_nor_get_lost(tmp_path):
    records = [review({"a": 1 - n / 20, "b": n / 20}) for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda record: publish(tmp_path, record, files_of(record)), records))
    folders = [tmp_path, *(tmp_path / "history").iterdir()]
    assert sorted(load(folder).id for folder in folders) == sorted(r.id for r in records)
    assert all(report(folder) == files_of(load(folder)) for folder in folders)


def test_a_lock_that_is_never_released_is_reported(folder, monkeypatch):
    monkeypatch.setattr("reportgen.output.folder.LOCK_SECONDS", 0.01)
    with FileLock(folder / LOCK), pytest.raises(BuildError, match="Another build"):
        publish(folder, NEW, NEW_FILES)


def test_checking_creates_nothing_and_refuses_only_what_would_be_written(tmp_path):
    check_writable(tmp_path / "a" / "b", ["html"])
    (tmp_path / "report.html").write_text("mine")
    check_writable(tmp_path, ["pdf"])
    with pytest.raises(InputError, match="in the way"):
        check_writable(tmp_path, ["html"])
    with pytest.raises(InputError, match="is not a folder"):
        check_writable(tmp_path / "report.html" / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
@pytest.mark.parametrize("locked", [".", "tables"])
def test_a_read_only_folder_keeps_its_report(folder, locked):
    before = visible(folder)
    (folder / locked).chmod(0o555)
    with pytest.raises(BuildError, match="Make it writable"):
        publish(folder, NEW, NEW_FILES)
    (folder / locked).chmod(0o755)
    assert visible(folder) == before and is_tidy(folder)
