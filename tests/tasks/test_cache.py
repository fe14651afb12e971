import os
import stat
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from reportgen.errors import DataError
from reportgen.tasks.cache import Cache
from reportgen.tasks.environment import hash_source
from reportgen.tasks.results import decode, encode
from reportgen.tasks.runner import open_runner
from tests.tasks.sample_tasks import cube, square, varied


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tasks"


def run(task, shared, items, fingerprint="data", cache=True):
    with open_runner(jobs=1, cache=cache, scheduler=None, progress=False) as runner:
        return runner.map("Tasks", task, shared, items, fingerprint=fingerprint)


def computed(items, **options):
    calls = []
    assert run(square, calls, items, **options) == [{"square": item**2} for item in items]
    return calls


def test_only_new_items_are_computed():
    assert computed([1, 2]) == [1, 2]
    assert computed([3, 2, 1]) == [3]


def test_a_cached_result_is_identical_to_a_fresh_one(entries):
    (fresh,), (cached,) = run(varied, None, [3]), run(varied, None, [3])
    assert len(list(entries.iterdir())) == 1
    assert repr(cached) == repr(fresh) and list(cached) == ["matrix", "nested", "empty"]
    assert cached["matrix"].tobytes() == varied(None, 3)["matrix"].tobytes()
    assert cached["nested"] == {"z": [0.1 + 0.2, 3, None], "顧客\n": float("inf")}
    assert cached["matrix"].flags.writeable


def test_a_failed_build_resumes():
    with pytest.raises(DataError):
        run(square, [], [1, 2, "bad", 3])
    assert computed([1, 2, 3]) == [3]


def test_other_data_or_another_task_gets_no_old_answer():
    computed([2])
    assert computed([2], fingerprint="other") == [2]
    assert run(cube, [], [2]) == [{"cube": 8}]


@pytest.mark.parametrize("module", ["shap", "lightgbm", "xgboost", "catboost", "sklearn", "numba"])
def test_an_upgrade_gets_no_old_answer(monkeypatch, module):
    computed([2])
    monkeypatch.setitem(sys.modules, module, SimpleNamespace(__version__="99"))
    assert computed([2]) == [2]


def test_a_change_to_our_code_gets_no_old_answer(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    for code, calls in ((b"a = 1\n", [2]), (b"a = 1\r\n", []), (b"a = 2\n", [2])):
        (tmp_path / "inner" / "module.py").write_bytes(code)
        monkeypatch.setattr("reportgen.tasks.environment.SOURCE_HASH", hash_source(tmp_path))
        assert computed([2]) == calls


@pytest.mark.parametrize("options", [{"cache": False}, {"fingerprint": None}])
def test_an_uncached_run_neither_reads_nor_writes(entries, options):
    computed([1])
    assert computed([1, 2], **options) == [1, 2]
    assert len(list(entries.iterdir())) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-3],
        lambda own, other: own[:32] + own[32:].replace(b"square", b"circle"),
        lambda own, other: other,
    ],
    ids=["empty", "cut", "edited", "another's"],
)
def test_a_damaged_entry_is_computed_again_and_repaired(entries, damage):
    computed([1, 2])
    first, second = entries.iterdir()
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    assert len(computed([1, 2])) == 1
    assert computed([1, 2]) == []


def test_objects_are_neither_written_nor_read(tmp_path):
    objects = np.array([{}], dtype=object)
    with pytest.raises(ValueError, match="allow_pickle"):
        encode({"a": objects})
    np.save(tmp_path / "a.npy", objects)
    with pytest.raises(ValueError, match="allow_pickle"):
        decode(b'[{}, ["a"]]\n' + (tmp_path / "a.npy").read_bytes())


def test_an_unusable_cache_does_not_fail_the_build(entries):
    entries.parent.write_text("a file in the way")
    assert computed([1]) == computed([1]) == [1]


def test_only_the_user_can_read_the_cache(entries):
    computed([1])
    assert stat.S_IMODE(entries.stat().st_mode) == 0o700
    assert [stat.S_IMODE(path.stat().st_mode) for path in entries.iterdir()] == [0o600]


def test_trimming_drops_what_was_used_longest_ago_and_nothing_foreign(tmp_path):
    cache = Cache(tmp_path, max_bytes=25_000)
    keys = [cache.key("task", "data", item) for item in range(3)]
    (tmp_path / "mine.task").write_bytes(bytes(50_000))
    for age, key in enumerate(keys):
        cache.put(key, bytes(10_000))
        os.utime(tmp_path / f"{key}.task", (age, age))
    cache.get(keys[0])
    cache.trim()
    assert [cache.get(key) is not None for key in keys] == [True, False, True]
    assert (tmp_path / "mine.task").exists()
