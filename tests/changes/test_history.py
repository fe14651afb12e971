from reportgen.comparison.history import history_of
from reportgen.output.folder import publish
from tests.record.samples import experiment, files_of, review


def build(folder, record, created="2026-01-01"):
    record.created = created
    record.history = history_of(record, folder)
    publish(folder, record, files_of(record))
    return record


def scored(score, **parts):
    return review(scores={"r2": score}, **parts)


def test_it_begins_with_three_earlier_records_and_keeps_their_order(tmp_path):
    records = [build(tmp_path, scored(score)) for score in (0.7, 0.9, 0.6, 0.8)]
    assert [len(record.history) for record in records] == [0, 0, 0, 4]
    assert len(list((tmp_path / "history").iterdir())) == 3
    assert [each.score for each in records[-1].history] == [0.7, 0.9, 0.6, 0.8]
    assert build(tmp_path, scored(0.8)).to_json() == records[-1].to_json()


def test_a_record_counts_once_a_day_and_only_if_it_is_sound_and_of_this_study(tmp_path):
    build(tmp_path, scored(0.1))
    build(tmp_path, experiment())
    (damaged,) = tmp_path.glob("history/*/record.json")
    damaged.write_text(damaged.read_text().replace('"held_out": 0.1', '"held_out": 0.2'))
    build(tmp_path, scored(0.7), "2026-02-01")
    build(tmp_path, scored(0.7, language="ja"), "2026-02-01")
    build(tmp_path, scored(0.7), "2026-03-01")
    build(tmp_path, scored(0.6, shares={"a": 1.0}), "2026-04-01")
    history = build(tmp_path, scored(0.5), "2026-05-01").history
    assert [(each.created[5:7], each.score, len(each.shares)) for each in history] == [
        ("02", 0.7, 3),
        ("03", 0.7, 3),
        ("04", 0.6, 1),
        ("05", 0.5, 3),
    ]
