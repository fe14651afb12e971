"""Records saved by release 0.1.0. Every later version must open, verify, render and compare them.

Never write the saved files again: change the code, or migrate them as they are loaded.
`lone.pdf` has a baseline and a custom page one; `inputs` holds what `folder` was built from.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reportgen
from reportgen.record.migrations import STEPS
from reportgen.record.schema import FORMAT_VERSION
from tests.record.commands import run
from tests.record.stored import holds, stored_json

SAVED = Path(__file__).parent / "format-1"
NAMES = ["experiment", "review", "folder", "lone.pdf"]
each_record = pytest.mark.parametrize("name", NAMES)


def test_every_older_format_has_its_step():
    assert list(STEPS) == list(range(1, FORMAT_VERSION))


@each_record
def test_it_opens_whole_and_keeps_its_id(name):
    saved = json.loads(stored_json(SAVED / name))
    record = reportgen.load(SAVED / name)
    assert (saved.pop("format_version"), record.format_version) == (1, FORMAT_VERSION)
    assert holds(record.model_dump(mode="json"), saved)
    assert record.content_id() == saved["id"]


def test_a_folder_and_a_lone_pdf_verify():
    printed = run("verify", SAVED / "folder", "--inputs", SAVED / "inputs")
    assert "not checked" not in printed and "record in report.pdf" in printed
    assert "holds custom templates" in run("verify", SAVED / "lone.pdf")


@pytest.mark.parametrize("name", ["experiment", "review", "lone.pdf"])
def test_it_renders_and_agrees_with_what_was_rendered(name, tmp_path):
    run("render", SAVED / name, "--format", "html", "--output", tmp_path)
    assert reportgen.load(SAVED / name).id in (tmp_path / "report.html").read_text("utf-8")
    assert stored_json(tmp_path) == stored_json(SAVED / name)
    assert reportgen.compare(SAVED / name, tmp_path).agree


def test_rendered_in_place_in_another_language_it_still_verifies(tmp_path):
    folder = shutil.copytree(SAVED / "folder", tmp_path / "folder")
    run("render", folder, "--language", "ja", "--format", "pdf")
    expected = json.loads(stored_json(SAVED / "folder"))
    expected["presentation"]["language"] = "ja"
    lone = Path(shutil.copy(folder / "report.pdf", tmp_path / "sent.pdf"))
    assert json.loads(stored_json(lone)) == expected
    for source in (folder, lone, *(folder / "history").iterdir()):
        run("verify", source, "--inputs", SAVED / "inputs")


@pytest.mark.parametrize("kind", ["experiment", "review"])
def test_a_changed_result_is_noticed(kind):
    changed = reportgen.load(SAVED / kind)
    results = changed.study.trials[0] if kind == "experiment" else changed.study
    results.importance[0].share += 0.1
    assert changed.content_id() != changed.id
    comparison = reportgen.compare(SAVED / kind, changed)
    assert not comparison.agree
    assert comparison.largest_share_change == pytest.approx(0.1)


def test_its_replaceable_is_worded_as_a_loss_that_was_not_shown():
    record = reportgen.load(SAVED / "review")
    assert record.study.verdict_rule == "zero"
    (finding,) = [sentence for sentence in record.findings if "replaceable" in sentence]
    assert "could not be told from zero" in finding
    assert "margin" not in finding


def test_its_replaceable_is_not_taken_for_a_loss_below_the_margin():
    from reportgen.render.comparison.tables import change_tables as tables
    from reportgen.render.wording import Words

    later = reportgen.load(SAVED / "review")
    later.study.verdict_rule = "margin"
    comparison = reportgen.compare(SAVED / "review", later)
    replaceable = [e.name for e in later.study.evidence if e.verdict == "replaceable"]
    assert replaceable and not comparison.agree
    assert [m.subject for m in comparison.movements] == replaceable
    assert [change.subject for change in comparison.changes] == ["verdict_rule"]
    _, _, was, now, _ = tables(comparison, Words("en"))[-1].rows[0]
    assert "told from zero" in was and "below the margin" in now


GROWN = """
import sys, reportgen
from reportgen.cli import main

output, inputs, *sources = sys.argv[1:]
for source in sources:
    record = reportgen.load(source)
    assert record.added == record.study.added == record.settings[0].added == 7
    assert reportgen.compare(source, source).agree
    print(record.content_id())

from click.testing import CliRunner

for source in sources[1:]:
    for words in (
        ["verify", source, "--inputs", inputs],
        ["render", source, "--format", "html", "--output", output],
        ["verify", output, "--inputs", inputs],
        ["diff", source, output],
    ):
        result = CliRunner().invoke(main, words)
        assert result.exit_code == 0, result.output
"""


def test_saved_records_survive_a_new_field_in_every_type(tmp_path, small_experiment):
    package = Path(reportgen.__file__).parent
    shutil.copytree(package, tmp_path / "reportgen")
    if not (package / "templates").exists():
        shutil.copytree(package.parent / "templates", tmp_path / "templates")
    common = tmp_path / "reportgen/record/common.py"
    base = "    model_config = "
    common.write_text(
        common.read_text("utf-8").replace(base, f"    added: int = 7\n{base}"), "utf-8"
    )
    (tmp_path / "today.json").write_bytes(small_experiment.to_json())
    sources = [tmp_path / "today.json", SAVED / "folder", SAVED / "lone.pdf"]
    command = [sys.executable, "-c", GROWN, "out", SAVED / "inputs", *sources]
    ids = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert ids == [small_experiment.id, *(json.loads(stored_json(s))["id"] for s in sources[1:])]
