"""Whole builds from the command line, for `make test-versions` to run under each library set."""

import subprocess
import sys

import pytest

from tests import small

REVIEW = ["--model", "model.txt", "--data", "test.csv", "--train", "train.csv", "--target", "Churn"]


@pytest.mark.parametrize(
    ("arguments", "name"), [(REVIEW, "tenure"), (["--config", "experiment.toml"], "x1")]
)
def test_a_build_writes_html_and_pdf_and_prints_nothing(arguments, name, tmp_path, request):
    small.write_churn_files(tmp_path)
    config = small.EXPERIMENT_TOML.replace("sections = []", "").replace("audit_rows = 0", "")
    (tmp_path / "experiment.toml").write_text(config)
    program = f"import sys; sys.path[0] = {str(request.config.rootpath)!r}; import reportgen.cli"
    command = [sys.executable, "-c", f"{program}; reportgen.cli.main()", "build", "--quiet"]
    finished = subprocess.run(
        [*command, *arguments, "--output", "out"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    pdf = " ".join(small.pdf_text((tmp_path / "out" / "report.pdf").read_bytes()))
    for text in page, pdf:
        assert name in text
        assert "recomputed with shap.TreeExplainer" in text or "path-dependent values agree" in text
        assert "TreeExplainer differ" not in text
