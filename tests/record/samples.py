"""Small records, and the files of their reports, made without running a study."""

import io

from pypdf import PdfWriter

from reportgen import Record
from reportgen.record.common import Importance, Input, Presentation, Setting
from reportgen.record.experiment import Experiment, Trial
from reportgen.record.review import (
    DataSummary,
    Effect,
    Evidence,
    Game,
    ModelSummary,
    Review,
    Score,
)

SHARES = {"a": 0.6, "b": 0.3, "c": 0.1}


def importance(shares, method="interventional"):
    order = sorted(shares.values(), reverse=True)
    return [
        Importance(method=method, feature=name, value=s, share=s, rank=order.index(s) + 1)
        for name, s in shares.items()
    ]


def evidence(name, verdict="needed", members=()):
    effect = Effect(value=0.1, low=0.05, high=0.15, detectable=0.02)
    return Evidence(name=name, members=list(members), verdict=verdict, shuffle=effect, refit=None)


def review(shares=SHARES, verdicts=None, scores=None, task="regression", groups=(), **parts):
    model = dict.fromkeys(["trees", "leaves", "rounds", "rounds_stored"], 1)
    study = Review(
        model=ModelSummary(
            origin="submitted",
            package="lightgbm",
            estimator="Booster",
            objective="l2",
            task=task,
            unit="target",
            cover="rows",
            params={},
            **model,
        ),
        data=DataSummary(
            target="y",
            held_out_rows=100,
            rows_without_target=0,
            **dict.fromkeys(["training_rows", "weight", "positive_class"]),
            **{name: [] for name in ("classes", "ignored_columns", "columns")},
        ),
        metric="r2",
        verdict_metric="r2",
        alpha=0.05,
        scores=[
            Score(metric=metric, held_out=score, baseline=0, training=None)
            for metric, score in (scores or {"r2": 0.8, "rmse": 2000}).items()
        ],
        importance=importance(shares),
        permutation_rows=100,
        permutation_repeats=5,
        evidence=[evidence(name, (verdicts or {}).get(name, "needed")) for name in shares],
        groups=list(groups),
        primer=Game(payoffs={}, orders={}, values={}),
        **dict.fromkeys(["attribution", "mode_gap", "refit", "noise_line", "stability"]),
        **dict.fromkeys(["interactions", "stages"]),
        **{name: [] for name in ("class_scores", "class_importance", "dependence")},
        **{name: [] for name in ("cases", "splits", "skipped")},
    )
    return record_of(study, **parts)


def experiment(
    conditions=({"rho": 0.0}, {"rho": 0.9}),
    seeds=(0, 1),
    shares=lambda condition, seed: SHARES,
    methods=("interventional",),
    **parts,
):
    rows = ["training_rows", "held_out_rows", "explained_rows"]
    trials = [
        Trial(
            condition=index,
            seed=seed,
            **dict.fromkeys([*rows, "background_offered", "background_used"], 100),
            unit="target",
            training_score=0.9,
            held_out_score=0.8,
            baseline_score=0,
            features=[],
            importance=[row for m in methods for row in importance(shares(condition, seed), m)],
            truth=[],
            row_gap=None,
        )
        for index, condition in enumerate(conditions)
        for seed in seeds
    ]
    study = Experiment(
        scenario="linear",
        formula=None,
        metric="r2",
        axes=list(conditions[0]),
        conditions=list(conditions),
        seeds=list(seeds),
        methods=list(methods),
        trials=trials,
    )
    return record_of(study, **parts)


def record_of(study, settings=None, versions=None, inputs=(), checks=(), **presentation):
    """`settings` maps each key to (asked, used)."""
    record = Record(
        id="",
        created="2026-01-01",
        command=None,
        config={},
        presentation=Presentation(**presentation),
        settings=[Setting(key=k, asked=a, used=u) for k, (a, u) in (settings or {}).items()],
        versions=versions or {"shap": "0.51.0"},
        inputs=list(inputs),
        exactness=[],
        checks=list(checks),
        study=study,
    )
    record.id = record.content_id()
    return record


def input_file(role, sha256, content_sha256, path="file"):
    return Input(role=role, path=path, sha256=sha256, content_sha256=content_sha256)


def pdf_with(attachments):
    writer, stream = PdfWriter(), io.BytesIO()
    writer.add_blank_page(100, 100)
    for name, content in attachments.items():
        writer.add_attachment(name, content)
    writer.write(stream)
    return stream.getvalue()


def files_of(record, *extra):
    """Every file tells which record, and which language, it is of."""
    mark = f"{record.id} {record.presentation.language}"
    files = {name: f"{name} {mark}".encode() for name in ("report.html", "tables/a.csv", *extra)}
    return files | {
        "record.json": record.to_json(),
        "report.pdf": pdf_with({"record.json": record.to_json()}),
        "rows.parquet": record.id.encode(),
    }


def visible(folder):
    """What a reader of the folder finds, outside hidden files."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in found.items()
        if path.is_file() and not name.startswith(".")
    }
