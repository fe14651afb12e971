"""From a text file's bytes to UTF-8."""

import io
import logging
import re
from itertools import filterfalse, islice

import chardet

from reportgen.errors import ConfigError, DataError

log = logging.getLogger(__name__)

LEGACY_ENCODINGS = ("cp932", "cp1252")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_HEAD_BYTES = 4096
_SAMPLED_LINES = 20_000
# In Shift-JIS, a bar can be the second byte of a character.
_BETWEEN_WORDS = re.compile(rb'[\0- ,;"]|(?<![\x80-\xff])\|')


def as_utf8(raw: bytes, source: str, asked: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    encoding = _detected(raw) if asked is None else asked
    try:
        text = raw.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        before = raw[: getattr(error, "start", 0)]
        where = f"{source}, line {len((before + b'.').splitlines())}"
        if asked:
            raise DataError(f"{where}: this is not {asked} text. Correct data.encoding.") from None
        raise DataError(
            f"{where}: this is not text in UTF-8, UTF-16, Shift-JIS or Windows-1252, nor a "
            "Parquet, Feather or xlsx file. Save it as one of those, or set data.encoding."
        ) from None
    except (LookupError, ValueError):
        raise ConfigError(
            f"data.encoding = {encoding!r} is not a text encoding. "
            'Give one such as "utf-8", "utf-16", "cp932" or "cp1252".'
        ) from None
    if asked is None and encoding in LEGACY_ENCODINGS:
        log.warning("%s was read as %s. If that is wrong, pass --encoding.", source, encoding)
    return text, encoding


def _detected(raw: bytes) -> str:
    found = chardet.detect(
        _telling_part(raw),
        include_encodings=(*_UNICODE, *LEGACY_ENCODINGS),
        compat_names=False,
        no_match_encoding=None,
    )
    return found["encoding"] or "utf-8"


def _telling_part(raw: bytes) -> bytes:
    """The distinct words that are not ASCII, which a table's numbers would drown."""
    head = raw[:_HEAD_BYTES]
    if head.rstrip(b"\0").count(0) > len(head) / 50:  # UTF-16, whose words cannot be cut by bytes
        return head
    lines = islice(filterfalse(bytes.isascii, io.BytesIO(raw)), _SAMPLED_LINES)
    words = (word for line in lines for word in _BETWEEN_WORDS.split(line) if not word.isascii())
    return b"".join(word + b" " for word in dict.fromkeys(words))
