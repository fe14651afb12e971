"""The reportgen commands of the cron and GitHub Actions recipes, as the docs give them."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from reportgen.cli import main
from tests import small
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/scheduling.md"
CONFIG = """
model.path = "model.txt"
data = { path = "test.csv", target = "Churn" }
shap = { audit_rows = 0, interaction_rows = 0 }
report.sections = []
"""


def commands(language):
    return re.findall(r"(?:bin/|run: )reportgen ([^|\n]*)", "".join(blocks(PAGE, language)))


def run(command):
    result = CliRunner().invoke(main, [*shlex.split(command)])
    return result.exit_code, result.output


def test_they_are_silent_on_a_fresh_quarter_and_fail_on_a_broken_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.write_churn_files(tmp_path, count=2400)
    Path("churn.toml").write_text(CONFIG)
    rows, (cron,), (rebuild, compare) = pd.read_csv("test.csv"), *map(commands, ("crontab", "yaml"))

    rows[:600].to_csv("test.csv", index=False)
    assert run(rebuild)[0] == 0
    shutil.copy("output/churn/report.pdf", "approved.pdf")

    rows[600:].to_csv("test.csv", index=False)
    assert run(cron) == (0, "")
    code, said = run(compare)
    assert code == 0 and said.startswith("The results agree")
    assert all(Path(kept).exists() for kept in re.findall(r"output/\S+\.pdf", PAGE.read_text()))

    rows[600:].assign(tenure=rows.tenure / 12).to_csv("test.csv", index=False)
    assert run(f"{cron} --format html") == (1, "")
    code, said = run(compare.replace("changes.pdf", "changes.html"))
    assert code == 1 and "tenure drifted" in said.splitlines()[0]
