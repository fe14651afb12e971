import re
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest
import uharfbuzz

import reportgen
from reportgen import terms
from reportgen.record import changes, review
from reportgen.render import fonts
from reportgen.render.wording import Words, plain

ENGLISH, JAPANESE = Words("en"), Words("ja")
PACKAGE = Path(reportgen.__file__).parent


def fields(phrase):
    return {name for _, name, _, _ in Formatter().parse(phrase) if name}


def literals(part, field):
    return get_args(part.model_fields[field].annotation)


def test_every_phrase_is_translated_with_the_same_facts():
    assert {key: fields(text) for key, text in JAPANESE.phrases.items()} == {
        key: fields(text) for key, text in ENGLISH.phrases.items()
    }


def test_no_japanese_phrase_is_left_in_english():
    prose = {key: re.sub(r"\{.*?\}", "", text) for key, text in JAPANESE.phrases.items()}
    assert [
        key for key, text in prose.items() if text.isascii() and re.search("[a-z]{3}", text)
    ] == []


def test_every_key_that_the_code_spells_out_exists():
    source = "".join(
        path.read_text(encoding="utf-8") for path in (PACKAGE / "render").rglob("*.py")
    )
    keys = set(re.findall(r'words\(\s*"([\w.]+)"', source))
    assert len(keys) > 150
    assert keys - set(ENGLISH.phrases) == set()


@pytest.mark.parametrize(
    ("prefix", "values"),
    [
        ("verdict", terms.VERDICTS),
        ("meaning", terms.VERDICTS),
        ("gist", terms.VERDICTS),
        ("method_name", terms.METHODS),
        ("definition", terms.METHODS),
        ("metric", get_args(terms.MetricName)),
        ("unit", get_args(terms.Unit)),
        ("cover", get_args(terms.Cover)),
        ("band", get_args(review.Band)),
        ("route", get_args(review.Route)),
        ("analysis", get_args(review.Analysis)),
        ("skipped", literals(review.Skipped, "reason")),
        ("treatment", literals(review.ColumnSplits, "treatment")),
        ("cases.reason", literals(review.Case, "reason")),
        ("split", literals(review.Stability, "split")),
        ("change.cause", get_args(changes.Cause)),
        ("change.of", literals(changes.Change, "kind") + literals(changes.Movement, "kind")),
        ("change.tally", literals(changes.Movement, "kind")),
    ],
)
def test_every_value_that_a_record_can_hold_has_its_words(prefix, values):
    assert values
    assert {f"{prefix}.{value}" for value in values} <= set(ENGLISH.phrases)


@pytest.mark.parametrize("weight", fonts.FILES)
def test_the_font_has_every_glyph_of_the_wording(weight):
    font = uharfbuzz.Font(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(str(fonts.FILES[weight]))))
    used = set("".join([*ENGLISH.phrases.values(), *JAPANESE.phrases.values()]))
    assert {character for character in used if not font.get_nominal_glyph(ord(character))} == set()


def test_counts_lists_and_signs_read_naturally():
    assert [ENGLISH("others", count=n) for n in (1, 1200)] == ["1 other", "1,200 others"]
    assert plain(ENGLISH.format_field(list("abc"), "name")) == "a, b and c"
    assert ENGLISH.join(list("abcdefgh")) == "a, b, c, d, e and 3 more"
    assert ENGLISH.format_field(-0.00035123, "pct") == "−0.035%"


def test_a_name_is_never_read_as_a_field_or_a_terminal_command():
    sentence = plain(ENGLISH("finding.unused", features=["{features}\x1b[2J"]))
    assert sentence == "The model never uses {features}□[2J."
