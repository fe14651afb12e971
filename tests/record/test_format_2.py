"""Saved records of format 2. Every later version must open, verify, render and compare them.

Never write the saved files again: change the code, or migrate them as they are loaded.
`lone.pdf` has every analysis of a review, a baseline and a history.
"""

import json
from pathlib import Path

import pytest

import reportgen
from tests.record.commands import run
from tests.record.stored import holds, stored_json

SAVED = Path(__file__).parent / "format-2"
each_record = pytest.mark.parametrize("name", ["experiment", "without-target", "lone.pdf"])


@each_record
def test_it_opens_whole_and_keeps_its_id(name):
    saved, record = json.loads(stored_json(SAVED / name)), reportgen.load(SAVED / name)
    assert saved.pop("format_version") == 2
    assert holds(record.model_dump(mode="json"), saved)
    assert record.content_id() == saved["id"]


@each_record
def test_it_renders_verifies_and_agrees_with_what_was_rendered(name, tmp_path):
    run("render", SAVED / name, "--format", "html", "--output", tmp_path)
    assert reportgen.load(tmp_path).id == json.loads(stored_json(SAVED / name))["id"]
    run("verify", tmp_path, "--inputs", SAVED / "inputs")
    run("diff", SAVED / name, tmp_path)


def test_the_review_holds_every_analysis():
    saved = json.loads(stored_json(SAVED / "lone.pdf"))
    names = "selection drift outcomes directions segments protected reasons stability interactions"
    assert all(saved["study"][name] for name in names.split())
    assert saved["baseline"] and saved["history"] and saved["study"]["refit"]["shortened"]
