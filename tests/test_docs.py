"""The docs' commands, code and configs work as written, and their links lead somewhere."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from reportgen.cli import main
from reportgen.config.file import make_config
from tests import small

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, language)], ids=lambda p: p.name
    )


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.write_churn_files(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(ROOT / "article.toml", ".")
    shutil.copytree(ROOT / "tests/record/format-1/experiment", "output/article")


@pages_with("console")
def test_commands_run(page, users_folder):
    for command in re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        result = CliRunner().invoke(main, arguments)
        assert (program, result.exit_code) == ("reportgen", 0), f"{command}\n{result.output}"


@pages_with("sh")
def test_commands_too_slow_to_run_still_parse(page):
    for command in re.findall(
        r"^(?:\$ )?reportgen (.*)", "".join(blocks(page, "sh")), re.MULTILINE
    ):
        name, *arguments = shlex.split(command, comments=True)
        options = main.commands[name].make_context(name, arguments).params
        assert not options.get("config") or (ROOT / options["config"]).exists(), command


@pages_with("python")
def test_python_runs(page, users_folder):
    Path("page.py").write_text("".join(blocks(page, "python")), encoding="utf-8")
    assert "reportgen" in runpy.run_path("page.py")


@pages_with("toml")
def test_configs_are_valid(page):
    for block in blocks(page, "toml"):
        assert make_config(tomllib.loads(block)).as_asked()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_shipped_review_example_runs(users_folder):
    record = runpy.run_path("examples/breast_cancer.py")["record"]
    assert record.study.data.positive_class == "malignant"
    assert Path("output/breast_cancer/report.pdf").exists()
