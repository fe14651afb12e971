"""A review's sufficient set."""

from tests.display.charts import drawn_at
from tests.display.claims import covers, on
from tests.display.reading import NUMBER, assert_says, decimal_of
from tests.display.records import METRICS
from tests.display.studies import REFITTED


def limit_in(text, after, value):
    """The number that follows a phrase, which must be the value rounded up to two digits."""
    shown = float(decimal_of(NUMBER.search(text.partition(after)[2])[0]))
    assert 0 <= shown - value <= 0.1 * abs(value)
    return shown


def statement(text, study):
    found, total, metric = study.selection, len(study.evidence), METRICS[study.verdict_metric]
    kept = len(found.kept)
    if not found.confirmed:
        return ["No", kept, total, limit_in(text, "up to", found.high), metric, found.margin]
    dropped = [total - kept] if total - kept > 1 else []
    loss = limit_in(text, "at most", found.high) if found.high else "nothing"
    return [kept, total, *dropped, loss, metric]


@on(*REFITTED)
def test_the_statement_and_the_two_lists(report, study):
    section, found = report.sections["selection"], study.selection
    (text,) = section.paragraphs
    scores = [found.rows, found.full_score, METRICS[study.verdict_metric], found.score]
    assert_says(text, *statement(text, study), *scores, *[found.margin] * found.confirmed)
    names = [item.name for item in study.evidence]
    sides = [[n for n in names if n in found.kept], [n for n in names if n not in found.kept]]
    assert [text.split(", ") for _, text in section.facts] == (sides if found.confirmed else [])


@covers(REFITTED, "selection", figure="columns kept")
def test_the_curve_and_the_tested_points(figure, study):
    found, (panel,) = study.selection, figure.panels
    assert panel.references() == drawn_at([len(found.kept)])
    columns, scores = panel.curve(figure.key["Cross-validated on the training rows"])
    assert columns == drawn_at([step.columns for step in found.steps])
    assert scores == drawn_at([step.score for step in found.steps])
    [full], [chosen] = panel.marks("marker", figure.key["Tested on other rows"])
    assert [panel.x(full[0]), panel.x(chosen[0])] == drawn_at(
        [len(study.evidence), len(found.kept)]
    )
    assert [panel.y(full[1]), panel.y(chosen[1])] == drawn_at([found.full_score, found.score])


@covers(REFITTED, csv="^selection.csv")
def test_the_file(csv, study):
    found = study.selection
    kept = found.kept if found.confirmed else [item.name for item in study.evidence]
    csv.assert_rows([{"feature": e.name, "keep": e.name in kept} for e in study.evidence])
