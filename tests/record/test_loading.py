import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

from reportgen.errors import RecordError
from reportgen.output.folder import publish
from reportgen.output.loading import load, load_rows
from reportgen.record.json_schema import json_schema
from tests.record.samples import experiment, files_of, pdf_with, review

RECORD = review({"顧客": 0.1 + 0.2, "b": 1e-300})
ROWS = pd.DataFrame({"position": [1, 2]})
SCHEMA = Path(__file__).parents[2] / "docs" / "record.schema.json"


@pytest.fixture
def folder(tmp_path):
    publish(tmp_path / "out", RECORD, files_of(RECORD) | {"rows.parquet": ROWS.to_parquet()})
    return tmp_path / "out"


def edited(**fields):
    return json.dumps(json.loads(RECORD.to_json()) | fields).encode()


@pytest.mark.parametrize("name", [".", "record.json", "report.pdf"])
def test_each_source_gives_the_same_record_and_rows(folder, name):
    record = load(str(folder / name))
    assert record.to_json() == RECORD.to_json()
    assert record.content_id() == RECORD.id
    assert record.folder == folder
    assert load_rows(record).equals(ROWS)


def test_another_builds_pdf_does_not_borrow_the_folders_rows(folder):
    (folder / "old.pdf").write_bytes(files_of(review())["report.pdf"])
    record = load(folder / "old.pdf")
    assert record.folder is None and load_rows(record) is None


def test_rows_of_a_later_build_are_not_used(folder):
    record = load(folder)
    publish(folder, review(), files_of(review()))
    assert load_rows(record) is None


def test_changed_rows_are_refused(folder):
    (ROWS + 1).to_parquet(folder / "rows.parquet")
    with pytest.raises(RecordError, match=r"rows\.parquet cannot be used"):
        load_rows(load(folder))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.json", edited(format_version=7, study=0), "format 7, .* formats up to 2. Upgrade"),
        ("r.json", RECORD.to_json()[:200], "is not valid JSON"),
        ("r.json", b"", "is not valid JSON"),
        ("r.json", b"[" * 100_000, "is not valid JSON"),
        ("r.json", b"[1]", "is not a reportgen record"),
        ("r.json", edited(versions=3), r"damaged record \(versions: "),
        ("r.json", RECORD.to_json().replace(b"0.05", b"NaN"), "damaged record"),
        ("r.json", edited(command="\ud800"), "is not valid JSON"),
        ("r.json", edited(created="2026-13-45"), r"damaged record \(created: "),
        ("r.json", edited(format_version=True), "is not a reportgen record"),
        ("r.json", edited(format_version=1, study=0), "is a damaged record of format 1"),
        ("r.html", b"<html>\xff", "is not a reportgen record"),
        ("r.pdf", pdf_with({"other.json": b"{}"}), "has no attached record.json"),
        ("r.pdf", files_of(RECORD)["report.pdf"][:300], "is damaged or encrypted"),
    ],
    ids=range(14),
)
def test_a_bad_file_gets_one_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RecordError, match=f"{name} .*{message}"):
        load(tmp_path / name)


def test_a_wrong_path_gets_one_message(tmp_path):
    with pytest.raises(RecordError, match=r"holds no record\.json"):
        load(tmp_path)
    with pytest.raises(RecordError, match="does not exist"):
        load(tmp_path / "absent")


def test_comparing_imports_no_heavy_library(folder):
    code = (
        "import sys, reportgen; reportgen.compare(*sys.argv[1:]);"
        "print({'numpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, folder, folder / "report.pdf"]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_the_published_schema_is_that_of_the_types():
    remedy = "python -m reportgen.record.json_schema > docs/record.schema.json"
    assert json.loads(SCHEMA.read_text()) == json.loads(json_schema()), remedy


def test_the_schema_accepts_records_and_rejects_damage():
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    assert validator.is_valid(json.loads(RECORD.to_json()))
    assert validator.is_valid(json.loads(experiment().to_json()))
    assert not validator.is_valid(json.loads(edited(versions=3)))
