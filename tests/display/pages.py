"""An output folder, read without reportgen: the page's sections and tables, and the record."""

import csv
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import tinyhtml5

from tests.display.charts import Chart
from tests.display.reading import assert_cell


class Fields(dict):
    """A JSON object whose keys also read as attributes."""

    def __getattr__(self, key):
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def _caption(element):
    return re.sub(r"^(Table|Figure) S?\d+\. ", "", text_of(element))


class Table:
    """A column under a shared heading is named "Heading: Column"."""

    def __init__(self, element, caption):
        self.caption = caption
        *upper, lower = element.findall("thead/tr")
        groups = [text_of(th) for row in upper for th in row for _ in range(int(th.get("colspan")))]
        self.header = [
            f"{group}: {text_of(th)}" if group else text_of(th)
            for group, th in zip(groups or [""] * len(lower), lower, strict=True)
        ]
        self.rows = [
            dict(zip(self.header, map(text_of, row), strict=True))
            for row in element.findall("tbody/tr")
        ]

    def assert_rows(self, expected):
        """Every cell, given one dict for each row. See `assert_cell` for the values."""
        assert len(self.rows) == len(expected), self.caption
        for number, (row, values) in enumerate(zip(self.rows, expected, strict=True), 1):
            assert sorted(self.header) == sorted(values), self.caption
            for column, text in row.items():
                assert_cell(text, values[column], f"Row {number} of {column!r}")


class CsvFile:
    def __init__(self, path):
        self.caption = path.name
        self.rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))

    def assert_rows(self, expected):
        """Every cell, unrounded. A list or a dict is JSON, and nothing at all is an empty cell."""
        assert len(self.rows) == len(expected)
        for row, values in zip(self.rows, expected, strict=True):
            wanted = {key: None if v in ("", [], {}) else v for key, v in values.items()}
            assert {key: _read(text, wanted.get(key)) for key, text in row.items()} == wanted


def _read(text, like):
    if not text or isinstance(like, str):
        # An apostrophe keeps a spreadsheet from running text as a formula.
        return re.sub(r"^'(?=[-+=@])", "", text) or None
    return {"True": True, "False": False}[text] if isinstance(like, bool) else json.loads(text)


class Section:
    def __init__(self, element):
        self.element = element
        self.tables = [
            Table(table, _caption(holder.find("p")))
            for holder in element.findall("div")
            for table in holder.iter("table")
        ]
        self.figures = [
            Chart(figure.find(".//{*}svg"), _caption(figure.find("figcaption")), figure[0].attrib)
            for figure in element.iter("figure")
        ]
        self.paragraphs = [text_of(p) for p in element.findall("p") if not p.get("class")]
        self.items = [text_of(item) for item in element.iter("li")]
        self.facts = [(text_of(dt), text_of(dd)) for dt, dd in element.findall("dl/div")]

    def texts(self, path):
        return [text_of(element) for element in self.element.findall(path)]

    def paragraph(self, css_class):
        (text,) = self.texts(f"p[@class='{css_class}']")
        return text

    @property
    def findings(self):
        return self.texts("ol[@class='findings']/li")

    @property
    def status(self):
        (text,) = (text_of(p) for p in self.element.iter("p") if "status" in p.get("class", ""))
        return text

    def answers(self, question):
        """Of page one of a review: each sentence, with the section that it links to."""
        (block,) = self.element.findall(f"div[@id='question-{question}']")
        links = {item: item.find("a[@class='evidence']") for item in block.iter("li")}
        return {
            text_of(item.find("span")): None if link is None else link.get("href").lstrip("#")
            for item, link in links.items()
        }


@dataclass
class Report:
    folder: Path

    @cached_property
    def page(self):
        html = (self.folder / "report.html").read_text(encoding="utf-8")
        # The embedded fonts would take most of the parser's time.
        html = re.sub(r"<style>.*?</style>", "", html, flags=re.DOTALL)
        # The browser tests follow the links in charts; here only their text is read.
        html = re.sub(r"<a [^>]*>(<text .*?</text>)</a>", r"\1", html)
        return tinyhtml5.parse(html, namespace_html_elements=False)

    @cached_property
    def sections(self):
        """By id. Page one is "front"."""
        parts = [*self.page.iter("header"), *self.page.iter("section")]
        return {part.get("id"): Section(part) for part in parts}

    @cached_property
    def record(self):
        return json.loads((self.folder / "record.json").read_bytes(), object_hook=Fields)

    @cached_property
    def rows(self):
        return pd.read_parquet(self.folder / "rows.parquet")

    def blocks(self, kind):
        """Each "table", "figure" or "csv" file, with the name of its section."""
        if kind == "csv":
            return [(None, CsvFile(path)) for path in sorted(self.folder.glob("tables/*.csv"))]
        return [
            (name, block)
            for name, section in self.sections.items()
            for block in getattr(section, f"{kind}s")
        ]
