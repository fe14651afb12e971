"""A review's data, how its trees split, and the primer."""

from itertools import permutations
from statistics import mean

from tests.display.claims import covers, on
from tests.display.reading import assert_says
from tests.display.studies import REVIEWS

TREATMENTS = {"number": "a number", "set": "a set", "unused": "never split"}
ROUTES = {
    "as_zero": "is read as 0",
    "with_rest": "joins unlisted levels",
    "unused": "has no effect",
    None: None,
}


def in_report_order(study, items):
    by_name = {item.feature: item for item in items}
    return [by_name[item.name] for item in study.evidence]


@covers(REVIEWS, "data", table="The features")
def test_the_table_of_columns(table, study):
    rows = [
        {
            "Feature": column.feature,
            "Kind": column.kind,
            "Missing": column.missing,
            "Distinct": column.distinct,
            "Quartiles, or the commonest level": tuple(column.quartiles or ()) or column.commonest,
        }
        for column in in_report_order(study, study.data.columns)
    ]
    table.assert_rows(rows)


@on(*REVIEWS)
def test_the_counts_of_rows(report, study):
    data, (summary,) = study.data, report.sections["data"].paragraphs
    training = [data.training_rows, "training"] if data.training_rows else []
    assert_says(summary, data.held_out_rows, "held-out", len(data.columns), *training)


@covers(REVIEWS, "splits", table="How the trees treat")
def test_the_table_of_splits(table, study):
    rows = [
        {
            "Feature": item.feature,
            "Split as": TREATMENTS[item.treatment],
            "Levels": item.levels,
            "Splits": item.splits,
            "A missing value": missing_route(item),
            "An unseen level": ROUTES[item.unseen],
            "Never separated": "; ".join(map(" = ".join, item.never_separated)) or None,
        }
        for item in in_report_order(study, study.splits)
    ]
    table.assert_rows(rows)


def missing_route(item):
    if item.missing_like:
        return ("goes as", item.missing_like)
    if item.missing == "learned":
        return ("left", item.missing_left, item.splits)
    return ROUTES[item.missing]


@covers(REVIEWS, "primer", table="What each player adds")
def test_the_primers_table_follows_from_its_payoffs(table, report, study):
    payoffs = {frozenset(players): value for players, value in study.primer.payoffs.items()}
    payoffs[frozenset()] = 0
    players, order_column = sorted(max(payoffs, key=len)), "Order of joining"
    rows = [
        {order_column: ", ".join(order), "Total": payoffs[frozenset(order)]}
        | {
            f"{player} adds": payoffs[frozenset(order[: n + 1])] - payoffs[frozenset(order[:n])]
            for n, player in enumerate(order)
        }
        for order in permutations(players)
    ]
    means = {key: mean(row[key] for row in rows) for key in rows[0] if key != order_column}
    table.assert_rows([*rows, {order_column: ("Mean",), **means}])
    named = [("+".join(who), value) for who, value in study.primer.payoffs.items()]
    assert_says(report.sections["primer"].paragraphs[0], *(part for pair in named for part in pair))


@covers(REVIEWS, csv="^columns.csv")
def test_the_file_of_columns(csv, study):
    csv.assert_rows(study.data.columns)


@covers(REVIEWS, csv="^splits.csv")
def test_the_file_of_splits(csv, study):
    csv.assert_rows(study.splits)
