import bz2
import gzip
import io
import lzma
import re

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from reportgen.errors import ConfigError, DataError
from reportgen.inputs import limits
from tests.inputs.samples import LABELS, classifier, customers, features, subject_in, tarred, zipped

TABLE = customers()
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines(keepends=True)
BODY = "".join(ROWS)
SUMS = f"{TABLE['monthly charge'].sum():.2f},{TABLE.income.sum()}"
GERMAN = TABLE.assign(income=[f"{x:,}".replace(",", ".") for x in TABLE.income])


def text(table=TABLE, **options):
    return table.to_csv(index=False, **options)


def inserted(line, at=10):
    return HEADER + "".join([*ROWS[:at], line, *ROWS[at:]])


def stata(version):
    TABLE[["income", "churn"]].to_stata(file := io.BytesIO(), version=version)
    return file.getvalue()


FORMS = {
    "clean": CSV,
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "spaces": text(sep=" ", na_rep="?"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "thousands points": text(GERMAN, sep=";", decimal=","),
    "currency": text(TABLE.assign(income=[f"${x:,}" for x in TABLE.income])),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": text(sep="\t").encode("utf-16"),
    "utf-16 with no mark": CSV.encode("utf-16-le"),
    "cp1252": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode(), 1),
    "xz": lzma.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": zipped({"a/rows.csv": CSV, "__MACOSX/a/._rows.csv": "x"}),
    "tar.gz": gzip.compress(tarred({"rows.csv": CSV})),
    "zipped Parquet": zipped({"rows.parquet": TABLE.to_parquet()}),
    "units": HEADER + ",EUR,EUR,points,,,,,\n" + BODY,
    "no units": HEADER + ",-,-,-,,,,,\n" + BODY,
    "units in brackets": HEADER + ",[EUR],,,,,,,\n" + BODY,
    "descriptions and units": HEADER
    + "Key,Fee,Pay,Rank,Town,Tier,Area,Post,Left\n-,$/m,$/y,-,-,-,-,-,-\n"
    + BODY,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "title": "Customers by churn\nTarget,churn\n\n" + CSV,
    "padded title": "churn,,,,,,,,\n,,,,,,,,\n" + CSV,
    "separator line": "sep=;\n" + text(sep=";"),
    "empty rows": inserted("\n  \n,,,,,,,,\n") + "\n\n",
    "footer": CSV + "\nSource: billing, 2024\n",
    "padded footer": CSV + "Source: billing,,,,,,,,\n",
    "repeated header": inserted(HEADER),
    "totals": CSV + f"Total,{SUMS},,,,,,\n",
    "unnamed totals": CSV + f",{SUMS},,,,,,\n",
    "subtotal": inserted("Subtotal,1,2,,,,,,\n"),
    "padded cells": re.sub(r",(?! )", " , ", CSV),
    "trailing separator": HEADER + BODY.replace("\n", ",\n"),
    "upper-case header": HEADER.upper() + BODY,
    "upper-case labels": HEADER + BODY.replace("Gold", "GOLD", 3).replace("Yes", "yes", 3),
    "full stops": HEADER + BODY.replace("Yes\n", "Yes.\n", 3),
    "question marks": text(na_rep="?"),
    "a space for missing": text(na_rep=" "),
    "row count": CSV + "(200 rows)\n",
    "prose": CSV.replace("C-0003", '"a\n' + "b, " * 9 + '"'),
    "row numbers": TABLE.to_csv(),
    "a cell of two lines": CSV.replace("C-0003", '"C-\n0003"'),
}


@pytest.fixture(scope="module")
def model():
    return classifier(features(TABLE), TABLE.churn)


def saved(folder, content, name="data.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def assert_is_the_table(subject):
    expected = features(TABLE).astype({"income": float})
    pd.testing.assert_frame_equal(subject.held_out.frame, expected, check_exact=True)
    assert subject.held_out.target.tolist() == (TABLE.churn == "Yes").tolist()
    assert subject.held_out.positions.tolist() == list(range(1, 201))
    assert subject.rows_without_target == 0


@pytest.mark.parametrize("form", FORMS)
def test_each_saved_form_gives_the_values_that_were_saved(form, model, tmp_path):
    assert_is_the_table(subject_in(saved(tmp_path, FORMS[form]), model=model))


@pytest.mark.parametrize("form", [form for form in FORMS if form != "upper-case header"])
def test_each_saved_form_gives_the_same_fitted_model(form, tmp_path):
    clean, other = subject_in(saved(tmp_path, CSV)), subject_in(saved(tmp_path, FORMS[form]))
    assert other.model.fingerprint() == clean.model.fingerprint()
    assert other.inputs[0].content_sha256 == clean.inputs[0].content_sha256


def test_parquet_and_xlsx_give_the_values_and_the_hash_of_the_csv(model, tmp_path):
    clean = subject_in(tmp_path, TABLE, model=model).inputs[1]
    TABLE.astype(dict.fromkeys(LABELS[:2], "category")).to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        pd.DataFrame({"About": ["Customers"], "Year": [2024]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Rows", index=False, startrow=3, startcol=2)
    GERMAN.to_excel(tmp_path / "c.xlsx", index=False)
    for name, decimal in (("a.parquet", None), ("b.xlsx", None), ("c.xlsx", ",")):
        subject = subject_in(tmp_path, model=model, path=name, decimal=decimal)
        assert_is_the_table(subject)
        assert subject.inputs[1].content_sha256 == clean.content_sha256
        assert subject.inputs[1].sha256 != clean.sha256


def test_one_edited_cell_changes_the_content_hash(model, tmp_path):
    tables = [TABLE, TABLE.copy(), TABLE.copy(), TABLE.copy()]
    tables[1].loc[5, "income"] += 1
    tables[2].loc[5, "plan"] = "Silver"
    tables[3].loc[5, "churn"] = {"Yes": "No", "No": "Yes"}[TABLE.churn[5]]
    assert len({subject_in(tmp_path, t, model=model).inputs[1].content_sha256 for t in tables}) == 4


def test_a_file_with_no_header_takes_its_names_from_the_config(model, tmp_path):
    for content in (BODY, CSV):
        assert_is_the_table(subject_in(saved(tmp_path, content), model=model, names=list(TABLE)))


def test_shift_jis_is_detected_and_the_reading_recorded(tmp_path):
    table = TABLE[["income", "plan", "churn"]].rename(columns={"income": "年収", "plan": "契約"})
    subject = subject_in(saved(tmp_path, ("顧客一覧\n" + text(table, sep="\t")).encode("cp932")))
    assert list(subject.held_out.frame) == ["年収", "契約"]
    assert subject.inputs[0].reading == {
        "format": "text",
        "encoding": "cp932",
        "separator": "\t",
        "decimal": None,
        "header_line": 2,
    }


def test_a_category_named_total_is_data(tmp_path):
    table = TABLE.assign(plan=np.where(TABLE.index % 3 == 1, "Total", "Partial"))
    subject = subject_in(tmp_path, table[["plan", "income", "score", "churn"]])
    assert len(subject.train) + len(subject.held_out) == 200


FAULTS = {
    "short row": (inserted("C-9,1,2\n"), "line 12, column 4: the row has 3 cells"),
    "long row": (inserted("C-9,1,2,3,Köln, Süd,Gold,EU,00501,No\n"), "line 12, column 10"),
    "cut short": (CSV + "C-9", "line 202, column 2.*cut short"),
    "text": (
        inserted("C-9,1,lots,3,Genève,Gold,EU,00501,No\n"),
        "line 12, column 'income': 'lots'",
    ),
    "text below a cell of two lines": (
        inserted("C-9,1,lots,3,Genève,Gold,EU,00501,No\n").replace("C-0003", '"C-\n0003"'),
        "line 13, column 'income'",
    ),
    "open quote": (
        text(TABLE.assign(city="Bern")).replace("00501,No", '00501,"No', 1),
        r"line \d+, column 9: a quote",
    ),
    "twins": (text(TABLE[[*TABLE, "income"]]), "line 1: columns 3 and 10 are both named 'income'"),
    "no header": (BODY, "no header.*data.names"),
    "misspelt target": (CSV.replace("churn", "churned"), "Did you mean 'churned'"),
    "open decimal mark": (
        text(GERMAN.assign(**{"monthly charge": 1, "score": 2}), sep=";"),
        "line 2, column 'income'.*data.decimal",
    ),
    "empty": ("", "empty"),
    "zeros": (bytes(500), "empty"),
    "header alone": (HEADER, "no rows"),
    "cut gzip": (FORMS["gzip"][:200], "gzip file is damaged"),
    "cut Parquet": (TABLE.to_parquet()[:900], "Parquet file is damaged"),
    "cut workbook": (b"PK\x03\x04 and no more", "workbook is damaged"),
    "cut xz": (FORMS["xz"][:200], "xz file is damaged"),
    "cut zstd": (FORMS["zstd"][:200], "zstd file is damaged"),
    "two tables": (zipped({"a.csv": CSV, "b.csv": CSV}), "zip archive holds 'a.csv', 'b.csv'"),
    "two in a tar": (tarred({"a.csv": CSV, "b.csv": CSV}), "tar archive holds"),
    "ods": (zipped({"META-INF/manifest.xml": ""}), "OpenDocument.*xlsx or CSV"),
    "indented JSON": (TABLE.to_json(orient="records", indent=2), "JSON. Save it as CSV"),
    "JSON in UTF-16": (TABLE.to_json(indent=2).encode("utf-16"), "JSON"),
    "gzipped JSON": (gzip.compress(TABLE.to_json(orient="values").encode()), "JSON"),
    "Stata 114": (stata(114), "Stata file. Save it as CSV"),
    "Stata 118": (stata(118), "Stata file"),
    "SAS": (bytes(12) + bytes.fromhex("c2ea8160b31411cf") + bytes(99), "SAS file. Save it as CSV"),
    "SAS transport": ("HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS file"),
    "binary": (bytes(range(1, 256)) * 3, "not text"),
    "huge feature": (
        text(TABLE.assign(income=1.7e308 * (-1) ** TABLE.index.values)),
        "'income': 1.7e.308 is beyond",
    ),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1", "xls workbook"),
}


@pytest.mark.parametrize("with_model", [True, False])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_gets_a_message_that_says_where(fault, with_model, model, tmp_path):
    content, message = FAULTS[fault]
    with pytest.raises(DataError, match=rf"^data\.csv.*{message}"):
        subject_in(saved(tmp_path, content), model=model if with_model else None)


@pytest.mark.parametrize(
    ("setting", "error", "message"),
    [
        ({"path": "date.csv"}, DataError, "no such file. Did you mean 'data.csv'"),
        ({"path": "."}, DataError, "folder"),
        ({"encoding": "ascii"}, DataError, "line 2: this is not ascii"),
        ({"encoding": "klingon"}, ConfigError, "not a text encoding"),
        ({"separator": "::"}, ConfigError, "one ASCII character"),
        ({"names": ["a", "churn"]}, DataError, "data.names has 2 names"),
        ({"exclude": ["incme"]}, DataError, "data.exclude names. Did you mean 'income'"),
    ],
)
def test_a_wrong_setting_is_named(setting, error, message, tmp_path):
    with pytest.raises(error, match=message):
        subject_in(tmp_path, TABLE, **setting)


def test_a_workbook_is_not_guessed_at(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Test")):
        for row in [["income", "double", "churn"], *([n, "=A2*2", n % 2] for n in range(30))]:
            sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(DataError, match=r"'Sheet', 'Test'.*data\.sheet"):
        subject_in(tmp_path, path="data.xlsx")
    with pytest.raises(DataError, match="row 2, column 'double': the formula has no stored"):
        subject_in(tmp_path, path="data.xlsx", sheet="test")


@pytest.mark.parametrize("limit", ["TEXT_BYTES", "ROWS", "COLUMNS", "CELLS", "CLASSES"])
def test_a_file_past_a_limit_is_refused(limit, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(DataError, match=r"more than 1 .* the limit"):
        subject_in(tmp_path, TABLE)
