"""Records saved in format 1. Every later version must open, render and compare them.

Never write the saved files again: change the code, or migrate them as they are loaded.
"""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import reportgen
from reportgen.cli import main

SAVED = Path(__file__).parent / "format-1"
pytestmark = pytest.mark.parametrize("kind", ["experiment", "review"])


def holds(whole, part):
    """Whether everything in `part` is in `whole`, which may have gained fields."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_it_opens_whole_and_keeps_its_id(kind):
    saved = json.loads((SAVED / kind / "record.json").read_bytes())
    record = reportgen.load(SAVED / kind)
    assert saved.pop("format_version") == 1
    assert holds(record.model_dump(mode="json"), saved)
    assert record.content_id() == saved["id"]


def test_it_renders_and_agrees_with_what_was_rendered(kind, tmp_path):
    arguments = ["render", str(SAVED / kind), "--format", "html", "--output", str(tmp_path)]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert reportgen.load(SAVED / kind).id in (tmp_path / "report.html").read_text("utf-8")
    assert reportgen.compare(SAVED / kind, tmp_path).agree


def test_a_changed_result_is_noticed(kind):
    changed = reportgen.load(SAVED / kind)
    results = changed.study.trials[0] if kind == "experiment" else changed.study
    results.importance[0].share += 0.1
    comparison = reportgen.compare(SAVED / kind, changed)
    assert not comparison.agree
    assert comparison.largest_share_change == pytest.approx(0.1)
