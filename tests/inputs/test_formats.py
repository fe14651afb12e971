import datetime
import gzip
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from reportgen.config.schema import DataConfig
from reportgen.errors import DataError
from reportgen.inputs import limits
from reportgen.inputs.features import typed
from reportgen.inputs.formats import packing
from reportgen.inputs.formats.files import read_table
from reportgen.output.parts import hash_input
from tests.inputs.samples import classifier, customers, features, subject_in

TABLE = customers()


def read(path, known=(), **settings):
    return read_table(path, path.name, DataConfig(**settings), known)


def cells(path, known=()):
    table = read(path, known)
    return {name: table.fetch(index).tolist() for index, name in enumerate(table.names)}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(
            ("cp1252", words)
            for words in ("Año", "Größe", "São Paulo", "€", "°C", "it’s", "Köln,Genève")
        ),
        *(("cp932", words) for words in ("年収", "男,女", "東京", "はい", "ポイント", "髙橋,表示")),
        *((encoding, "Año,東京") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")),
    ],
)
def test_a_few_words_far_down_are_decoded(encoding, words, tmp_path, caplog):
    rows = "".join(f"1.5|{word}\n" for word in ["plain"] * 30_000 + words.split(","))
    (tmp_path / "a.csv").write_bytes(f"x|label\n{rows}".encode(encoding))
    assert cells(tmp_path / "a.csv")["label"][30_000:] == words.split(",")
    assert (f"a.csv was read as {encoding}" in caplog.text) == encoding.startswith("cp")


def test_a_parquet_folder_gives_the_rows_of_the_csv(tmp_path):
    table = TABLE.sort_values(["region", "zip"])
    model = classifier(features(table), table.churn)
    table.to_parquet(tmp_path / "rows", partition_cols=["region", "zip"], index=False)
    for name in ("_SUCCESS", ".part.crc", "_temporary/0/part"):
        (tmp_path / "rows" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "rows" / name).write_text("x")
    table.to_feather(tmp_path / "rows.feather")
    clean = subject_in(tmp_path, table, model=model).held_out.frame
    for name in ("rows", "rows.feather"):
        frame = subject_in(tmp_path, model=model, path=name).held_out.frame
        pd.testing.assert_frame_equal(frame, clean)
    assert set(cells(tmp_path / "rows")["zip"]) == set(TABLE.zip)


def test_a_folders_hash_follows_its_rows_and_not_its_markers(tmp_path):
    TABLE.to_parquet(tmp_path, partition_cols=["region"])
    first = hash_input(tmp_path)
    (tmp_path / "_SUCCESS").write_text("done")
    assert hash_input(tmp_path) == first
    (tmp_path / "region=EU").rename(tmp_path / "region=EV")
    second = hash_input(tmp_path)
    TABLE[:5].to_parquet(next(tmp_path.glob("region=EV/*")))
    assert len({first, second, hash_input(tmp_path)}) == 3


def test_parts_may_differ_in_types_but_must_be_one_plain_table(tmp_path):
    for name, values in (("a", [None]), ("b", [1]), ("c", [2.5])):
        parquet.write_table(pa.table({"x.y": values}), tmp_path / name)
    np.testing.assert_equal(cells(tmp_path), {"x.y": [np.nan, 1, 2.5]})
    parquet.write_table(pa.table({"z": [1]}), tmp_path / "d")
    with pytest.raises(DataError, match="only one of 'a' and 'd' has"):
        read(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(DataError, match="Delta Lake"):
        read(tmp_path)


def test_int96_times_keep_their_year(tmp_path):
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)]
    parquet.write_table(
        pa.table({"t": times}), tmp_path / "a", use_deprecated_int96_timestamps=True
    )
    for path in (tmp_path / "a", tmp_path):
        assert typed(read(path).column(0), ())[1] == pytest.approx([10_000, 1], abs=0.01)


@pytest.mark.parametrize("write", ["to_parquet", "to_csv", "to_feather"])
def test_durations_and_times_of_day_are_days(write, tmp_path):
    times = [datetime.time(hour) for hour in (0, 6, 12, 18)]
    frame = pd.DataFrame({"wait": pd.to_timedelta([-0.25, 1.5, None, 3], "D"), "at": times})
    getattr(frame, write)(tmp_path / "a")
    table = read(tmp_path / "a")
    for name, days in (("wait", [-0.25, 1.5, np.nan, 3]), ("at", [0, 0.25, 0.5, 0.75])):
        np.testing.assert_equal(
            typed(table.column(table.names.index(name)), ()), ("duration", days)
        )


def test_a_duration_is_not_given_to_a_model_in_a_guessed_unit(tmp_path):
    model = classifier(features(TABLE), TABLE.churn)
    TABLE.assign(income=pd.to_timedelta(TABLE.income, "s")).to_parquet(tmp_path / "a")
    with pytest.raises(DataError, match=r"'income'.*duration"):
        subject_in(tmp_path, model=model, path="a")


def test_merged_cells_give_each_row_their_value(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Sales"], ["shop", "a", "b"], ["N", 1, 2], [None, 3], ["S", 4, 5], ["W", None, 6]]
    for row in [*rows, ["Source: us"]]:
        book.active.append(row)
    for span in ("A1:C1", "A3:A4", "B4:C4", "A7:C7"):
        book.active.merge_cells(span)
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx") == {
        "shop": ["N", "N", "S", "W"],
        "a": ["1", "3", "4", ""],
        "b": ["2", "3", "5", "6"],
    }


@pytest.mark.parametrize("form", ["csv", "xlsx", "exported"])
def test_names_under_a_groups_name_are_joined(form, tmp_path):
    columns = pd.MultiIndex.from_tuples([("x", "mean"), ("x", "max"), ("y", "")])
    frame = pd.DataFrame(np.arange(15).reshape(5, 3), columns=columns)
    path, text = tmp_path / f"a.{form}", frame.to_csv(index=False)
    if form == "xlsx":
        frame.to_excel(path)
    else:
        path.write_text(text if form == "csv" else text.replace("x,x", "x,"))
    found = cells(path, ["y"])
    assert [found[name][0] for name in ("x mean", "x max", "y")] == ["0", "1", "2"]


def test_a_first_row_of_data_is_never_taken_for_units(tmp_path):
    for first in ("Gold,lots,few", "Tin,lots,", "Tin,NA,NA"):
        (tmp_path / "a").write_text(f"plan,a,b\n{first}\n" + "Gold,1,2\n" * 9)
        assert len(read(tmp_path / "a")) == 10


def test_only_a_column_of_formulas_without_results_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["zero", "computed", "plain", "array"])
        for row in range(1, 5):
            sheet.write(row, 0, 0)
            sheet.write_formula(row, 1, "=ROW()-2", None, row - 1)
            sheet.write_formula(row, 2, "=ROW()")
        sheet.write_array_formula("D2:D5", "{=B2:B5*2}")
    table = read(tmp_path / "a.xlsx")
    assert [table.fetch(index).tolist() for index in (0, 1)] == [list("0000"), list("0123")]
    for index in (2, 3):
        with pytest.raises(DataError, match=f"row 2, column '{table.names[index]}': the formula"):
            table.fetch(index)


def test_what_unpacks_past_the_limit_is_refused_without_being_held(tmp_path, monkeypatch):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1,2\n" * 2**18) * 64)
    monkeypatch.setattr(limits, "TEXT_BYTES", 60 * 2**20)
    monkeypatch.setattr(packing, "_HELD_BYTES", 100)
    tracemalloc.start()
    with pytest.raises(DataError, match="which is the limit"):
        read(tmp_path / "a.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**20
    TABLE.to_csv(tmp_path / "b.gz")
    assert cells(tmp_path / "b.gz")["id"] == TABLE.id.tolist()


@pytest.mark.parametrize(("scale", "message"), [(1e36, "is beyond"), (1e16, "overflowed")])
def test_a_target_too_large_to_train_on_is_refused(scale, message, tmp_path):
    with pytest.raises(DataError, match=rf"data\.csv, column 'churn': .*{message}"):
        subject_in(tmp_path, TABLE.assign(churn=TABLE.income * scale))
