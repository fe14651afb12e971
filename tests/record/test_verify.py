import hashlib
import shutil

import pytest

from reportgen.output.folder import publish
from reportgen.output.loading import load_unchecked
from reportgen.output.verify import verify_files
from tests.record.samples import files_of, input_file, review

DATA = b"a,y\n1,2\n"
RECORD = review(inputs=[input_file("data", hashlib.sha256(DATA).hexdigest(), "", "test.csv")])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The report of a project that is not the working directory."""
    folder = tmp_path / "project" / "output"
    publish(folder, RECORD, files_of(RECORD) | {"build.log": b"1 s"})
    (folder.parent / "test.csv").write_bytes(DATA)
    monkeypatch.chdir(tmp_path)
    return folder


def faults(source, inputs=None):
    results = verify_files(source, load_unchecked(source), inputs)
    return {result.subject: result.status for result in results if result.status != "ok"}


@pytest.mark.parametrize("name", [".", "record.json", "report.pdf"])
def test_an_intact_report_has_no_fault(folder, name):
    (folder / "notes.txt").write_text("mine")
    (folder / "build.log").unlink()
    assert faults(folder / name) == {}


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("report.html", "report.html"),
        ("tables/a.csv", "tables/a.csv"),
        ("rows.parquet", "rows.parquet"),
        ("manifest.json", "manifest.json"),
        ("../test.csv", "data: test.csv"),
    ],
)
def test_a_changed_or_missing_file_is_named(folder, name, subject):
    (folder / name).write_bytes(b"other")
    assert faults(folder) == {subject: "changed"}
    (folder / name).unlink()
    assert faults(folder) == {subject: "missing"}


def test_an_edited_number_breaks_the_id(folder):
    path = folder / "record.json"
    path.write_text(path.read_text().replace("0.6", "0.7"))
    assert set(faults(folder)) == {"record id", "record.json", "record in report.pdf"}


def test_the_pdf_of_another_build_is_noticed_without_a_manifest(folder):
    (folder / "manifest.json").unlink()
    (folder / "report.pdf").write_bytes(files_of(review())["report.pdf"])
    assert faults(folder / "record.json")["record in report.pdf"] == "changed"


def test_a_forwarded_pdf_checks_inputs_only_where_there_are_some(folder, tmp_path):
    pdf = shutil.copy(folder / "report.pdf", tmp_path / "sent.pdf")
    assert faults(pdf) == {"data: test.csv": "not_checked"}
    assert faults(pdf, folder.parent) == {}
    assert faults(pdf, tmp_path) == {"data: test.csv": "missing"}


def test_an_input_from_python_cannot_be_checked(tmp_path):
    record = review(inputs=[input_file("model", "0", "0", path=None)])
    publish(tmp_path, record, files_of(record))
    assert faults(tmp_path) == {"model": "not_checked"}
