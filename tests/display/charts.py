"""A chart's SVG, read as a reader does: each mark against the ticks, the row names and the key."""

import base64
import io
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
from PIL import Image

from tests.display.reading import NUMBER, decimal_of

_COORDINATE = re.compile(r"-?[\d.]+(?:e-?\d+)?")


def drawn_at(expected):
    """Equal to the precision of the SVG's coordinates, which is far finer than a pixel."""
    return pytest.approx(expected, rel=1e-5, abs=1e-5)


def _numbers(text):
    return np.array(_COORDINATE.findall(text), float)


def _style(element):
    return dict(re.findall(r"([\w-]+): ([^;]+)", element.get("style", "")))


def _strokes(path):
    """One array of corners for each unbroken part."""
    return [_numbers(part).reshape(-1, 2) for part in path.get("d", "").split("M")[1:]]


class Text:
    def __init__(self, element):
        self.text, style = (element.text or "").strip(), _style(element)
        self.anchor, self.bold = style.get("text-anchor"), style.get("font-weight") == "700"
        place = [element.get("x"), element.get("y")]
        self.x, baseline = map(float, place if place[0] else _numbers(element.get("transform"))[:2])
        self.y = baseline - 0.36 * _numbers(style["font-size"])[0]  # the middle of the letters


def texts_of(element):
    return [Text(text) for text in element.findall("{*}g/{*}text")]


@dataclass
class Mark:
    kind: str  # "area", "line", "dashes", "dots" or "marker"
    colour: str
    corners: np.ndarray


class Scale:
    """From the page to the data, through the ticks: linear, or else logarithmic."""

    def __init__(self, ticks, ends):
        numeric = {place: text for place, text in ticks.items() if NUMBER.fullmatch(text)}
        assert len(numeric) > 1, f"An axis needs two numbers to be read, but has {ticks}"
        places, values = list(numeric), np.array([float(decimal_of(t)) for t in numeric.values()])
        self.ends = sorted(ends)
        self.is_log = not _evenly_spaced(places, values)
        steps = np.log(values) if self.is_log else values
        assert _evenly_spaced(places, steps), f"The ticks {ticks} lie on no scale"
        self._line = np.polyfit(places, steps, 1)

    def __call__(self, places):
        low, high = self.ends
        assert low - 0.01 <= np.min(places) and np.max(places) <= high + 0.01, "A mark is cut off"
        values = np.polyval(self._line, places)
        return (np.exp(values) if self.is_log else values).tolist()

    def place_of(self, values):
        slope, offset = self._line
        return ((np.log(values) if self.is_log else np.asarray(values)) - offset) / slope


def _evenly_spaced(places, values):
    slopes = np.diff(values) / np.diff(places)
    return np.allclose(slopes, slopes[0], rtol=1e-4, atol=0)


class Panel:
    def __init__(self, element):
        self.element = element
        self.texts = texts_of(element)
        self.title = " ".join(text.text for text in self.texts if text.bold)
        frame = element.find("{*}g/{*}path")
        corners = _strokes(frame)[0]
        (self.left, self.top), (self.right, self.bottom) = corners.min(0), corners.max(0)
        self.axis_labels = [text.text for text in element.findall("{*}g/{*}g/{*}text")]
        self.x_ticks, self.y_ticks = {}, {}
        for tick in element.findall("{*}g/{*}g"):
            for text in texts_of(tick):
                if text.anchor == "middle":
                    self.x_ticks[text.x] = text.text
                else:
                    self.y_ticks[_strokes(tick.find("{*}g/{*}path"))[0][0, 1]] = text.text
        beside = [text for text in self.texts if text.anchor == "end" and text.x < self.left]
        self.rows = {text.y: text.text for text in sorted(beside, key=lambda text: text.y)}

    @cached_property
    def x(self):
        return Scale(self.x_ticks, (self.left, self.right))

    @cached_property
    def y(self):
        return Scale(self.y_ticks, (self.top, self.bottom))

    @property
    def names(self):
        """Of the rows, from the top."""
        return list(self.rows.values())

    def row_at(self, y):
        return self.rows[min(self.rows, key=lambda middle: abs(middle - y))]

    def column_at(self, x):
        return self.x_ticks[min(self.x_ticks, key=lambda middle: abs(middle - x))]

    def marks(self, kind, colour=None):
        """The corners of each, on the page."""
        return [m.corners for m in self._marks if m.kind == kind and colour in (None, m.colour)]

    def colours(self, kind):
        return {mark.colour for mark in self._marks if mark.kind == kind}

    def bars(self, colour=None):
        """Where each row's bar starts and ends."""

        def ends(x):
            return x[0], max(x, key=lambda corner: abs(corner - x[0]))

        return self._by_row(self.marks("area", colour), ends)

    def lengths(self, colour=None):
        """Of bars, which must start at zero."""
        bars = self.bars(colour)
        assert [start for start, _ in bars.values()] == drawn_at([0] * len(bars))
        return {name: end for name, (_, end) in bars.items()}

    def points(self, colour=None):
        return self._by_row(self.marks("marker", colour), lambda x: x[0])

    def intervals(self, colour=None):
        """The low ends by row, and the high ends."""
        level = [line for line in self.marks("line", colour) if np.ptp(line[:, 1]) == 0]
        return self._by_row(level, lambda x: x[0]), self._by_row(level, lambda x: x[-1])

    def references(self):
        """Where dashed lines cross the horizontal axis."""
        return [self.x(line[0, 0]) for line in self.marks("dashes") if np.ptp(line[:, 0]) == 0]

    def curve(self, colour):
        """The x values and the y values of a line."""
        (corners,) = self.marks("line", colour)
        return self.x(corners[:, 0]), self.y(corners[:, 1])

    def by_column(self, kind, colour=None):
        """The heights of some marks, lowest first, under each label of the horizontal axis."""
        columns = {}
        for corners in self.marks(kind, colour):
            columns.setdefault(self.column_at(corners[0, 0]), []).append(self.y(corners[0, 1]))
        return {label: sorted(heights) for label, heights in columns.items()}

    def picture(self):
        """The rasterised part: its RGBA pixels, then their x and their y on the page."""
        (image,) = self.element.findall(".//{*}image")
        pixels = pixels_of(image)
        x, y, width, height = (float(image.get(key)) for key in ("x", "y", "width", "height"))
        rows, columns = (np.arange(size) + 0.5 for size in pixels.shape[:2])
        # matplotlib stores it upside down, and flips it with a transform.
        return pixels, x + columns * width / len(columns), height - y - rows * height / len(rows)

    def _by_row(self, marks, read):
        found = {
            self.row_at(corners[:, 1].mean()): read(self.x(corners[:, 0])) for corners in marks
        }
        assert len(found) == len(marks), "A row has two such marks"
        return found

    @cached_property
    def _marks(self):
        marks = []
        # Unlike the frame, data is clipped.
        for path in self.element.findall("{*}g/{*}path[@clip-path]"):
            style = _style(path)
            kind, colour = "area", style.get("fill")
            if colour == "none":
                kind, colour = _kind_of_stroke(style), style.get("stroke")
            marks += [Mark(kind, colour, corners) for corners in _strokes(path)]
        for use in self.element.findall(".//{*}use"):
            place = np.array([[use.get("x"), use.get("y")]], float)
            marks.append(Mark("marker", _style(use).get("fill"), place))
        return marks


def _kind_of_stroke(style):
    if "stroke-dasharray" in style:
        return "dashes"
    return "dots" if style.get("stroke-linecap") == "round" else "line"


def pixels_of(image):
    (address,) = (value for key, value in image.attrib.items() if key.endswith("href"))
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def _sample(element):
    """Where an entry of a key ends, and its colour."""
    marker, line = element.find(".//{*}use"), element.find("{*}path")
    if marker is None:
        return _strokes(line)[0][-1], _style(line)["stroke"]
    return (float(marker.get("x")), float(marker.get("y"))), _style(marker)["fill"]


class Chart:
    """Its `panels`, its `key` from labels to colours, and the `stamp` below.

    A part with no axes, such as a matrix or a colour bar, is among the `plates`.
    """

    def __init__(self, svg, caption, attributes):
        self.svg, self.caption, self.description = svg, caption, attributes["aria-label"]
        self.panels, self.plates, texts, samples = [], [], [], []
        for part in svg.find("{*}g"):
            frame = part.find("{*}g/{*}path")
            if frame is not None and _style(frame) == {"fill": "none"}:
                self.panels.append(Panel(part))
            elif part.find("{*}g/{*}text") is not None:
                self.plates.append(part)
            elif part.find("{*}text") is not None:
                texts += map(Text, part.findall("{*}text"))
            else:
                samples.append(_sample(part))
        self.key = {
            min(texts, key=lambda t: np.hypot(t.x - x, t.y - y)).text: colour
            for (x, y), colour in samples
        }
        self.stamp = " ".join(text.text for text in texts if text.x < 1).replace("\xa0", " ")
        for left, right in zip(self.panels, self.panels[1:], strict=False):
            if right.top == left.top and not right.rows:
                right.rows = left.rows

    def titled(self, titles):
        """All the panels, which must have these titles."""
        assert [panel.title for panel in self.panels] == list(titles)
        return self.panels

    def matrix(self):
        """The numbers written in a grid, by the names of their row and their column."""
        (plate,) = self.plates
        texts = texts_of(plate)
        rows = [text for text in texts if text.anchor == "end"]
        centred = [text for text in texts if text.anchor == "middle"]
        headings = [text for text in centred if text.y < rows[0].y - 5]
        return {
            (
                min(rows, key=lambda row: abs(row.y - cell.y)).text,
                min(headings, key=lambda heading: abs(heading.x - cell.x)).text,
            ): cell.text
            for cell in centred
            if cell not in headings
        }
