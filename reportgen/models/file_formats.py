"""What a model's file holds, told by its content. A file's name is never relied on."""

import bz2
import codecs
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from reportgen.errors import ModelError

MAX_FILE_BYTES = 8 * 2**30


class Format(NamedTuple):
    name: str
    reader: str
    library: str | None  # None for a file of Python objects
    start: bytes


FORMATS = (
    Format("LightGBM text", "lightgbm.model", "lightgbm", rb"tree\r?\n"),
    Format(
        "LightGBM CVBooster", "averages.folds", "lightgbm", rb'\{\s*"(boosters|best_iteration)"'
    ),
    Format(
        "CatBoost",
        "catboost.model",
        "catboost",
        rb'CBM1|\{\s*"(ctr_data|features_info|model_info|oblivious_trees|scale_and_bias|trees)"',
    ),
    Format(
        "XGBoost",
        "xgboost.model",
        "xgboost",
        rb'\{(\s*"|[LlIiU].{1,8})(learner|version"\s*:\s*\[|version\[|Config|Model)',
    ),
    Format("skops", "skops_file", None, rb"PK\x03\x04.*schema\.json"),
    # joblib unpacks lz4 by itself, if that package is installed.
    Format("pickle", "pickle_file", None, rb"\x80[\x02-\x05]|cc?opy_?reg\n|\x04\x22M"),
)
PACKINGS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]": lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    rb"BZh": bz2.BZ2Decompressor,
    rb"\xfd7zXZ|\]\x00": lzma.LZMADecompressor,
}

_SAVE = "Save the model as LightGBM text, XGBoost JSON or UBJ, CatBoost cbm or JSON, or skops."
_EXPORT = f"which lacks the count of training rows at each node. Go back to its library. {_SAVE}"
_DATA = f"a file of data and no model. Check that the two paths are not swapped. {_SAVE}"
# Looked for before the formats above, whose starts some of these share.
MISTAKEN = {
    rb'\{\s*"name":\s*"tree"|\[\s*\{\s*"nodeid"|booster\[0\]': (
        "a dump, which lacks part of the model. Save the model with save_model()."
    ),
    rb'\{\s*"learner"\s*:\s*\{\s*"generic_param"': (
        "XGBoost's configuration, without the trees. Save the model with save_model()."
    ),
    rb"binf|bs64\t|CONFIG-offset:|.{144,200}\x00{7}(gbtree|dart|gblinear)": (
        "XGBoost's legacy binary format, which XGBoost itself no longer reads from 3.1 on. Under "
        'XGBoost 2.1 or the version that saved it, run: xgboost.Booster(model_file="OLD")'
        '.save_model("model.json")'
    ),
}
FOREIGN = {
    rb"<.{0,2000}?\bPMML\b": f"a PMML export, {_EXPORT}",
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]": f"an ONNX export, {_EXPORT}",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": f"Stata's dta, {_DATA}",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": f"a SAS data set, {_DATA}",
    rb"\$FL[23]": f"SPSS's sav, {_DATA}",
    rb"PAR1": f"Parquet, {_DATA}",
    rb"ARROW1|FEA1": f"Feather, {_DATA}",
    rb"PK\x03\x04.*xl/workbook": f"an Excel workbook, {_DATA}",
    rb"(RD[XAB][23]\n)?X\n\x00{3}[\x02\x03]": (
        "an object saved by R. In R, save the model with lgb.save(), xgb.save() to a .json "
        "file, or catboost.save_model()."
    ),
    rb"\x89HDF": f"HDF5, as Keras writes, and no tree model. {_SAVE}",
    rb"PK\x03\x04.*model\.ini": f"an H2O MOJO, which reportgen does not read. {_SAVE}",
    rb"PK\x03\x04": f"a zip archive with no whole skops model. Unpack it or copy it again. {_SAVE}",
    rb'\{\s*"|\[\s*[\[{]': f"JSON, but no model that XGBoost or CatBoost saved. {_SAVE}",
}


def content_of(path: Path) -> bytes:
    """Unpacked, and in UTF-8 with nothing before it if it is text."""
    try:
        if not path.is_file():
            raise ModelError("There is no such model file. Check the path.")
        _check_size(path.stat().st_size)
        content = _unpacked(path.read_bytes())
    except OSError as error:
        raise ModelError(f"The file cannot be read: {error.strerror}. Check it.") from error
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    lead = re.match(rb"(\xef\xbb\xbf)?(\s*(?=[{\[<]|tree))?", content)
    return content[lead.end() if lead else 0 :]


def format_of(content: bytes) -> Format:
    _refuse_any(MISTAKEN, content)
    for known in FORMATS:
        if re.match(known.start, content, flags=re.DOTALL):
            return known
    _refuse_any(FOREIGN, content)
    cause = "This is not a model in a known format" if content else "The file is empty"
    raise ModelError(f"{cause}. {_SAVE}")


def _refuse_any(descriptions: dict[bytes, str], content: bytes) -> None:
    for start, description in descriptions.items():
        if re.match(start, content, flags=re.DOTALL):
            raise ModelError(f"This is {description}")


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 2**30
        raise ModelError(f"The file is over the limit of {limit} GB. Use a smaller model.")


def _unpacked(content: bytes) -> bytes:
    """A compressed file may hold several streams, one after another."""
    parts, size = [], 0
    while start := next((start for start in PACKINGS if re.match(start, content)), None):
        stream = PACKINGS[start]()
        try:
            parts.append(stream.decompress(content, MAX_FILE_BYTES + 1 - size))
        except (zlib.error, lzma.LZMAError, OSError):
            if not parts:
                return content  # It only starts as a compressed file does.
        _check_size(size := size + len(parts[-1]))
        if not stream.eof:
            raise ModelError("This compressed file is damaged (it ends early). Copy it again.")
        content = stream.unused_data
    return b"".join(parts) if parts else content
