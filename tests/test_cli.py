import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import reportgen
from reportgen.cli import main
from tests import small

REVIEW = "build --model model.txt --data test.csv --target Churn --format html"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiny.toml").write_text(small.EXPERIMENT_TOML)
    Path("brief.toml").write_text("[report]\nsections = []\n[shap]\naudit_rows = 0")
    small.write_churn_files(tmp_path)


def run(command, code=0):
    result = CliRunner().invoke(main, command)
    assert result.exit_code == code, result.output
    assert "Traceback" not in result.output
    return result.output


def in_subprocess(command, cwd=".", **environment):
    words = [sys.executable, "-m", "reportgen", *command.split()]
    return subprocess.run(
        words, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_a_build_writes_the_folder_and_prints_its_findings():
    printed = run("build --config tiny.toml")
    written = {p.relative_to("output/tiny").as_posix() for p in Path("output/tiny").rglob("*")}
    assert {
        "report.html",
        "report.pdf",
        "record.json",
        "rows.parquet",
        "charts/shares.svg",
    } < written
    columns = list(pd.read_csv("output/tiny/tables/importance.csv"))
    assert columns == ["rho", "seed", "method", "feature", "value", "share", "rank"]
    assert list(pd.read_csv("output/tiny/tables/checks.csv")) == [
        "code",
        "status",
        "feature",
        "message",
    ]
    assert "x1 came first in 6 of 6 measurements" in printed
    assert str(Path("output/tiny/report.pdf")) in printed


def test_configs_whose_names_differ_after_a_dot_get_their_own_folders():
    Path("tiny.toml").rename("tiny.v2.toml")
    run("build --config tiny.v2.toml --format html")
    assert [path.name for path in Path("output").iterdir()] == ["tiny.v2"]


def test_quiet_prints_nothing():
    assert run("build --config tiny.toml --format html --quiet") == ""


@pytest.mark.parametrize("name", list(main.commands))
def test_every_command_has_an_example(name):
    assert f"  reportgen {name} " in run([name, "--help"]).partition("Example")[2]


def test_help_loads_no_numerical_library():
    code = "import sys, reportgen.cli; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("build", "nothing to build"),
        ("build --config absent.toml", "absent.toml: No such file"),
        ("build --data churn.csv", "target"),
        ("build --data churn.csv --target Chrun", "Churn"),
        ("build --config tiny.toml --format docx", "'docx' is not one of"),
        ("build --config tiny.toml --baseline absent", "absent"),
        ("init --example articel", "Did you mean 'article'?"),
        ("init tiny.toml", "File exists"),
        ("render churn.csv", "churn.csv"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, expected):
    assert expected in run(command, code=2)
    assert not Path("output").exists()
    assert Path("tiny.toml").read_text() == small.EXPERIMENT_TOML


def test_a_fault_that_a_study_finds_names_the_config():
    edit("tiny.toml", "rho", "rhoo")
    assert "tiny.toml: " in run("build --config tiny.toml", code=2)


def test_a_failed_section_exits_with_3_and_keeps_the_earlier_report(monkeypatch):
    from reportgen.render.shared import limits

    run("build --config tiny.toml --format html")
    before = Path("output/tiny/report.html").read_bytes()
    edit("tiny.toml", "sections = []", 'sections = ["limits"]')
    monkeypatch.setattr(limits, "section", lambda view: 1 / 0)
    assert "'limits' could not be drawn" in run("build --config tiny.toml", code=3)
    assert Path("output/tiny/report.html").read_bytes() == before


def test_without_pango_the_html_is_written_and_the_remedy_named(tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("print('advice'); raise OSError('no libpango')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    printed = run("build --config tiny.toml --format pdf", code=3)
    assert "Install it with: " in printed
    assert "advice" not in printed
    assert [p.name for p in Path("output/tiny").glob("report.*")] == ["report.html"]


def test_strict_turns_a_warning_into_exit_code_1():
    run(f"{REVIEW} --config brief.toml --strict")
    pd.read_csv("test.csv")[:30].to_csv("test.csv", index=False)
    assert "[few_rows]" in run(f"{REVIEW} --config brief.toml")
    run(f"{REVIEW} --config brief.toml --strict", code=1)


def test_a_baseline_is_compared_on_page_one_and_sets_the_exit_code():
    run("build --config tiny.toml --format html --output old")
    assert "The results agree" in run("build --config tiny.toml --format html --baseline old")
    edit("tiny.toml", "background_rows = 20", "background_rows = 2")
    run("build --config tiny.toml --format pdf --baseline old", code=1)
    page_one = small.pdf_text(Path("output/tiny/report.pdf").read_bytes())[0]
    assert "What changed" in page_one
    assert "shap.background_rows" in page_one


def test_diff_writes_json_and_a_comparison_but_never_over_another_file():
    run("build --config tiny.toml --output old")
    edit("tiny.toml", "background_rows = 20", "background_rows = 2")
    run("build --config tiny.toml --format html --output new")
    assert json.loads(run("diff old/report.pdf new --json", code=1))["causes"] == ["settings"]
    run("diff old new --share-tolerance 1")
    for name in ["changes.pdf", "changes.html"] * 2:
        run(f"diff old new --output {name}", code=1)
    assert "The results differ" in small.pdf_text(Path("changes.pdf").read_bytes())[0]
    for report in ("old/report.pdf", "old/report.html"):
        assert "is not a comparison" in run(f"diff old new --output {report}", code=2)


def test_render_needs_the_saved_folder_alone():
    run(f"{REVIEW} --output first")
    for name in ("model.txt", "test.csv"):
        Path(name).unlink()
    run("render first --output second --format html")
    assert Path("second/report.html").read_bytes() == Path("first/report.html").read_bytes()


def test_verify_recomputes_and_notices_an_edited_input():
    run(f"{REVIEW} --config brief.toml")
    assert "The results agree" in run("verify output/brief --recompute")
    edit("test.csv", "month", "year")
    assert "changed" in run("verify output/brief", code=1)


def test_the_config_that_init_writes_builds_the_same_review():
    run("init --model model.txt --data test.csv --target Churn")
    run("build --config reportgen.toml --format html --output a")
    run(f"{REVIEW} --output b")
    assert reportgen.load("a").study == reportgen.load("b").study


def test_no_file_of_a_report_holds_the_folder_that_it_was_built_in(tmp_path):
    inputs = f"--model {tmp_path}/model.txt --data {tmp_path}/test.csv --target Churn"
    run(f"build {inputs} --config {tmp_path}/brief.toml --format html --output out")
    for path in filter(Path.is_file, Path("out").rglob("*")):
        assert tmp_path.name.encode() not in path.read_bytes(), path


def test_a_row_chosen_by_id_is_recorded_by_position_only():
    table = pd.read_csv("test.csv")
    table.assign(customer=[f"C-{n:04}" for n in table.index]).to_csv("test.csv", index=False)
    Path("ids.toml").write_text('[data]\nid = "customer"\n[cases]\nids = ["C-0016"]')
    run(f"{REVIEW} --config ids.toml --output out")
    assert reportgen.load("out").config["cases"] == {"rows": [17]}
    assert [p for p in Path("out").rglob("*.*") if b"C-0016" in p.read_bytes()] == []


def test_builds_are_identical_to_the_byte_anywhere():
    Path("elsewhere").mkdir()
    fixed = {"SOURCE_DATE_EPOCH": "1700000000"}
    here = in_subprocess("build --config tiny.toml --no-cache --jobs 1 --output a", **fixed)
    there = in_subprocess(
        "build --config ../tiny.toml --no-cache --jobs 2 --output ../b",
        cwd="elsewhere",
        **fixed | {"TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONHASHSEED": "7"},
    )
    assert (here.returncode, there.returncode) == (0, 0), here.stderr + there.stderr
    for name in ("report.html", "report.pdf", "record.json"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes(), name
    assert reportgen.load("a").created == "2023-11-14"


def test_on_a_mac_the_remedy_says_where_homebrew_keeps_pango(monkeypatch):
    from reportgen.render import pdf

    monkeypatch.setattr("platform.system", lambda: "Darwin")
    assert "DYLD_FALLBACK_LIBRARY_PATH" in pdf._pango_command()


def test_a_librarys_warning_is_one_line_even_when_quiet(monkeypatch):
    def warn(*_):
        warnings.warn("Saved by another version.", stacklevel=1)

    monkeypatch.setattr("reportgen.starter.write_example", warn)
    assert run("init --example article --quiet") == "Warning: Saved by another version.\n"
