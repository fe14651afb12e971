import cProfile
import gzip
import io
from collections import Counter
from contextlib import suppress

import pytest

from reportgen.config.schema import DataConfig
from reportgen.errors import InputError
from reportgen.inputs.features import infer_features, missing_words
from reportgen.inputs.formats.delimited import _unpadded
from reportgen.inputs.formats.files import read_table
from tests.inputs.samples import customers, tarred, zipped
from tests.mutations import mutants

TABLE = customers(12).assign(day="31/01/2024 10:00", wait="1 days 02:00:00", 名前="東京")
CSV = TABLE.to_csv(index=False)
TEXTS = [
    CSV.encode(),
    CSV.encode("utf-16"),
    CSV.encode("cp932", "replace"),
    TABLE.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode(),
    TABLE.to_csv(sep=" ", index=False, quoting=1, lineterminator="\r").encode(),
    b"Title\n\nincome\tchurn\nEUR\t-\n1\t0\n2\t1\n3\t1\n4\t0\nTotal\t2\nSource: us\n",
    b"churn\n1\n0\n",
]
PIECES = [
    *(bytes([byte]) for byte in b'",;\t| \n\r\0#.-%e9(\\\x1a\x0b\x1c\x81\xe9\xff'),
    *(text.encode() for text in ('""', ' "', "\r\n", "\ufeff", "\xa0", "\u2028", "１", "٣", "²")),
    *(b"Total", b"churn", b"1e999", b"inf", b"NA", b"# ", b"[m]", b"99/99/9999", b"\n,,,\n"),
]


def outcomes(samples, count, path):
    """How many mutants were read to the last cell, and how many refused by name."""
    found = Counter()
    for seed, content in mutants(samples, PIECES, count):
        path.write_bytes(content)
        settings = DataConfig(names=list(TABLE) if seed % 10 == 0 else None)
        try:
            table = read_table(path, "rows", settings, ["income", "churn"])
            infer_features(table, range(len(table.names))[:20], (), missing_words(table))
            found["read"] += 1
        except InputError as error:
            assert str(error).startswith("rows"), f"seed {seed}"
            found["refused"] += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    return found


def test_mutated_text_is_read_or_refused(tmp_path):
    found = outcomes(TEXTS, 150, tmp_path / "rows")
    assert found["read"] > 20 and found["refused"] > 20


def test_mutated_containers_are_read_or_refused(tmp_path):
    TABLE.to_excel(workbook := io.BytesIO())
    TABLE.to_feather(feather := io.BytesIO(), compression="uncompressed")
    samples = [gzip.compress(TEXTS[0], mtime=0), zipped({"a": CSV}), tarred({"a": CSV})]
    samples += [TABLE.to_parquet(), feather.getvalue(), workbook.getvalue()]
    assert outcomes(samples, 60, tmp_path / "rows")["refused"] > 20


def calls_to_read(run, separator, path):
    path.write_bytes(b"x,churn\n1,0\n2,1\n".replace(b",", separator) + b'3 "' + run + b"x\n")
    with cProfile.Profile() as profile, suppress(InputError):
        read_table(path, "rows", DataConfig(), ["churn"])
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("separator", [b",", b" "])
@pytest.mark.parametrize("piece", [b'"', b' "', b" ", b'" ', b"a", b"\xe9", b"1,"])
def test_the_work_grows_no_faster_than_a_run_of_one_piece(piece, separator, tmp_path):
    counts = (1000, 1000, 10_000)  # the first read also imports
    _, short, long = (calls_to_read(piece * n, separator, tmp_path / "rows") for n in counts)
    assert long < 12 * short


@pytest.mark.parametrize("separator", [b",", b" "])
@pytest.mark.parametrize("piece", [b'"', b' "', b" ", b'" '])
def test_patterns_get_through_a_run_on_which_backtracking_would_never_end(piece, separator):
    text = b'3 "' + piece * 500_000 + b"x\n"
    kept = _unpadded(text, 0, separator.decode()).to_pybytes()
    assert kept.replace(b" ", b"") == text.replace(b" ", b"")
