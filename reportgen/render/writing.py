"""Rendering a record into an output folder."""

import gc
import io
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from reportgen.output.folder import check_writable, publish
from reportgen.output.loading import load_reasons, load_rows
from reportgen.output.manifest import LOG, REASONS
from reportgen.record.schema import Bundle
from reportgen.render.press import Press, open_press
from reportgen.terms import Format

log = logging.getLogger(__name__)


def save(record: Bundle, folder: Path, formats: Sequence[Format]) -> None:
    """Write the report of a finished record."""
    with open_press(formats) as press:
        load_rows(record)
        check_writable(folder, formats, [REASONS] * (load_reasons(record) is not None))
        write(record, folder, formats, press)


def write(
    record: Bundle,
    folder: Path,
    formats: Sequence[Format],
    press: Press | None,
    log_text: io.StringIO | None = None,
) -> None:
    start = time.perf_counter()
    with _no_collection():
        from reportgen.render.files import files_of

        files, shortfall = files_of(record, formats, press)
    log.info("rendering took %.2f s", time.perf_counter() - start)
    if log_text:
        files[LOG] = log_text.getvalue().encode()
    publish(folder, record, files)
    record.folder = folder
    if shortfall:
        raise shortfall


@contextmanager
def _no_collection() -> Iterator[None]:
    """Rendering makes millions of objects, and Python would scan the whole session many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
