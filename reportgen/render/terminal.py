"""What the commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from reportgen.config.file import flatten
from reportgen.output.manifest import HTML, PDF, RECORD
from reportgen.record.changes import Comparison
from reportgen.record.schema import Bundle
from reportgen.render.comparison.summary import change_summary, with_labels
from reportgen.render.comparison.tables import change_tables
from reportgen.render.document import TableBlock
from reportgen.render.messages import message_of
from reportgen.render.wording import Words, plain
from reportgen.terms import Language

if TYPE_CHECKING:
    from reportgen.output.verify import Verified

MOST_WARNINGS = 5
_STATUS_STYLES = {"ok": "green", "not_checked": "yellow", "changed": "red", "missing": "red"}


def print_summary(record: Bundle) -> None:
    from reportgen.render.sections import findings_of  # which imports NumPy, as `diff` need not

    words = Words(record.presentation.language)
    if record.baseline:
        _print_opening(with_labels(record.baseline), words)
        _say("", "")
    print_encodings(record)
    for finding in findings_of(record):
        _say("- ", finding)
    for check in record.warnings[:MOST_WARNINGS]:
        _say(f"{words('status.warning')} [{check.code}]: ", message_of(check, words), "yellow")
    if (more := len(record.warnings) - MOST_WARNINGS) > 0:
        _say("", words("terminal.more_warnings", count=more))
    print_files(record)


def print_encodings(record: Bundle) -> None:
    """Name each legacy encoding that was detected, since a few words are no proof of one."""
    for file in record.inputs:
        encoding = str(file.reading.get("encoding"))
        if encoding.startswith("cp") and flatten(record.config).get("data.encoding") is None:
            words = Words(record.presentation.language)
            _say("", words("terminal.encoding", path=file.path, encoding=encoding))


def print_files(record: Bundle) -> None:
    paths = [record.folder / name for name in (HTML, PDF, RECORD)] if record.folder else []
    for path in paths:
        if path.exists():
            _say("Wrote ", str(path), "green")
    if paths and record.reasons_csv is not None:
        _say("", Words(record.presentation.language)("reasons.private"))


def print_comparison(comparison: Comparison, language: Language) -> None:
    words, comparison = Words(language), with_labels(comparison)
    _print_opening(comparison, words)
    for table in change_tables(comparison, words):
        if not table.html_only:
            _say("", "")
            _console().print(_rich_table(table, words))


def print_verified(results: "Sequence[Verified]") -> None:
    for result in results:
        status = result.status.replace("_", " ")
        _say(f"{status:<12}", result.subject, _STATUS_STYLES[result.status])
    _say("", "Hashes detect accidents. They are no signature: a forger can recompute them.")


def _print_opening(comparison: Comparison, words: Words) -> None:
    conclusion, *grounds = change_summary(comparison, words)
    _say(plain(conclusion), "", "green" if comparison.agree else "red")
    for ground in grounds:
        _say("- ", ground)


def _rich_table(table: TableBlock, words: Words) -> RichTable:
    """As much of it as the PDF shows."""
    rows = table.rows[: table.pdf_rows]
    more = len(table.rows) - len(rows)
    shown = RichTable(
        title=Text(plain(table.caption)),
        title_justify="left",
        caption=words("change.more_rows", count=more) if more else None,
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for column in table.columns:
        title = plain("\n".join(filter(None, [column.group, column.title])))
        shown.add_column(title, justify="right" if column.numeric else "left", overflow="fold")
    for row in rows:
        shown.add_row(*(Text(plain(c if isinstance(c, str) else c.text)) for c in row))
    return shown


def _say(label: str, text: str, style: str = "bold") -> None:
    # As Text, so that brackets in the user's names are not read as markup.
    _console().print(Text.assemble((label, style), plain(text)), soft_wrap=True)


def _console() -> Console:
    return Console(highlight=False)
