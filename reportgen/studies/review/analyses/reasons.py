"""The reasons for every adverse row of the data file, and what the record may say of them."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.config.schema import ReasonsConfig
from reportgen.errors import ConfigError
from reportgen.inputs.digest import content_sha256
from reportgen.measures.estimates import Effort
from reportgen.measures.predictions import predict_raw
from reportgen.measures.reasons import NO_REASON, Decision, Ranked, Ranker
from reportgen.measures.sampling import generator
from reportgen.measures.shap import choose_background
from reportgen.measures.splitting import cut_folds
from reportgen.measures.weighted import rank_correlation
from reportgen.record.privacy import Gate
from reportgen.record.reasons import ReasonCount, Reasons
from reportgen.rows import Indices, Rows
from reportgen.studies.review.analyses.groups import Group
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.workload import Workload
from reportgen.tasks.runner import Result, Runner

_REFITS = 3
_PROBED_ROWS = 500
_COMPARED_ESTIMATES = 100
_SLOW = 10  # times the rows that a review estimates by default


@dataclass(frozen=True)
class ReasonsPlan:
    asked: ReasonsConfig
    decision: Decision
    names: list[str]  # of the players: features and named groups
    players: NDArray[np.int32]  # by column
    approved: pd.DataFrame | None  # the background, unless it is the review's own


@dataclass(frozen=True)
class Given:
    summary: Reasons
    lines: pd.DataFrame


@dataclass(frozen=True)
class _RefitJob(Job):
    learned: list[Indices]
    compared: pd.DataFrame
    background: pd.DataFrame
    players: NDArray[np.int32]
    decision: Decision
    seed: int


def plan_reasons(
    subject: Subject, asked: ReasonsConfig, named: list[Group], settings: Settings
) -> ReasonsPlan | None:
    """Raises ConfigError where no true reasons can be given."""
    if asked.cutoff is None:
        return None
    if why := _obstacle(subject, asked.cutoff):
        raise ConfigError(f"reasons.cutoff is {asked.cutoff:g}, but {why}")
    decision = Decision(asked.cutoff, asked.adverse, subject.positive)
    names, players = _players(subject.features, named)
    approved = _approved(subject, decision, settings) if asked.background == "approved" else None
    return ReasonsPlan(asked, decision, names, players, approved)


def give_reasons(
    subject: Subject,
    sampled: Subject,
    plan: ReasonsPlan,
    background: pd.DataFrame,
    settings: Settings,
    runner: Runner,
) -> Given:
    """`sampled` has the rows that refits learn from, and `background` is the review's own."""
    background = background if plan.approved is None else plan.approved
    sides = list(filter(None, (subject.held_out, subject.others)))
    adverse = [
        np.flatnonzero(plan.decision.adverse_rows(subject.model, s, runner.jobs)) for s in sides
    ]
    model, gate, workload = subject.model, settings.gate, Workload.of(subject.model)
    if not model.has("forest"):
        _warn_if_slow(sum(map(len, adverse)), workload.explained_rows())
    effort = Effort(workload.most_pairs(), settings.seed)
    ranker = Ranker(model, plan.players, plan.decision, background, effort, runner.jobs)
    parts = [
        ranker.rank(side.frame, plan.asked.top, rows)
        for side, rows in zip(sides, adverse, strict=True)
    ]
    ranked = Ranked(*map(np.concatenate, zip(*parts, strict=True)))
    lines, first = _lines(plan, sides, adverse, ranked), ranked.players[:, 0]

    by_mode, by_refit = [], []
    count = settings.shap.rows if model.has("forest") else _COMPARED_ESTIMATES
    drawn = np.sort(generator(settings.seed, "reasons").permutation(len(first))[:count])
    if is_described := gate.allows(len(drawn)):
        frame = _frame_of(sides, adverse, drawn)
        if model.has("forest"):
            by_mode = [replace(ranker, background=None).rank(frame, 1).players[:, 0]]
        by_refit = _refits(sampled, plan, frame, background, settings, runner)

    def differs(others: list[Indices]) -> float | None:
        return gate.mean(np.mean(np.array(others) != first[drawn], axis=0)) if others else None

    counts, is_estimated = _counts(plan.names, ranked, gate), bool(ranked.errors.any())
    summary = Reasons(
        **plan.asked.model_dump(),
        background_rows=len(background),
        rows=sum(map(len, sides)),
        adverse_rows=len(first) if gate.allows(len(first)) or not len(first) else None,
        counts=counts,
        other_rows=len(first) - sum(c.first for c in counts) if gate.allows(len(first)) else 0,
        has_unexplained=bool((first == NO_REASON).any()),
        compared_rows=len(drawn) * is_described,
        mode_differs=differs(by_mode),
        refits=len(by_refit),
        refit_differs=differs(by_refit),
        is_estimated=is_estimated,
        first_is_close=gate.mean(ranked.is_close[:, 0].astype(float)) if is_estimated else None,
        sha256=content_sha256(lines, {}),
    )
    return Given(summary, lines)


def _warn_if_slow(adverse: int, usual: int) -> None:
    if adverse > _SLOW * usual:
        text = (
            f"This model's SHAP values are estimated from its predictions, so the reasons of "
            f"{adverse:,} rows will take far longer than the rest of the review, which explains "
            f"at most {usual:,}. Lower shap.background_rows to shorten the wait."
        )
        # `warn` would be lost with the libraries' warnings, which a review ignores.
        warnings.showwarning(UserWarning(text), UserWarning, __file__, 0)


def _obstacle(subject: Subject, cutoff: float) -> str | None:
    model = subject.model
    if model.task == "multiclass":
        return (
            f"the model has {model.n_classes} classes, and a cutoff needs one prediction for each "
            "row. Review a model of two classes or of a number, or remove the cutoff."
        )
    if model.task == "binary" and not 0 <= cutoff <= 1:
        return "the model predicts a probability. Give a cutoff from 0 to 1."
    if model.task == "binary" and not model.has_probabilities:
        return (
            "the model gives no probabilities to cut. Calibrate it, as CalibratedClassifierCV "
            "does, or remove the cutoff."
        )
    raw = predict_raw(model, subject.held_out.thinned(_PROBED_ROWS).frame)
    predictions = model.link(raw).reshape(len(raw), -1)[:, subject.positive or 0]
    if (rank_correlation(subject.outputs.of(raw)[:, 0], predictions) or 0) < 0:
        return (
            "the model's prediction falls as its trees' output rises, so that their contributions "
            "point the wrong way. Check its calibration, or remove the cutoff."
        )
    return None


def _players(features: list[str], named: list[Group]) -> tuple[list[str], NDArray[np.int32]]:
    owners = list(features)
    for group in named:
        for column in group.columns:
            if shared := [g.name for g in named if g is not group and column in g.columns]:
                raise ConfigError(
                    f"groups.named.{group.name} and groups.named.{shared[0]} both list "
                    f"{features[column]!r}, which can count towards only one reason. "
                    "Keep it in one of them."
                )
            owners[column] = group.name
        if group.name in features and features.index(group.name) not in group.columns:
            raise ConfigError(
                f"groups.named.{group.name} has the name of a feature outside it, so two reasons "
                "would read the same. Rename the group."
            )
    players, names = pd.factorize(pd.Series(owners, dtype=object))
    return list(names), players.astype(np.int32)


def _approved(subject: Subject, decision: Decision, settings: Settings) -> pd.DataFrame:
    asked = settings.shap
    offered = subject.known.take(slice(asked.background_pool))
    rows = np.intersect1d(
        np.flatnonzero(~decision.adverse_rows(subject.model, offered)), offered.counted
    )
    if not len(rows):
        raise ConfigError(
            f'reasons.background is "approved", but the cutoff of {decision.cutoff:g} approves '
            f'none of the {len(offered):,} background rows. Move reasons.cutoff, or use "all".'
        )
    rng = generator(settings.seed, "approved")
    return choose_background(
        offered.take(rows), asked.background_rows, asked.background_choice, rng
    )


def _lines(
    plan: ReasonsPlan, sides: list[Rows], adverse: list[Indices], ranked: Ranked
) -> pd.DataFrame:
    """In the order of the data file."""
    pairs = list(zip(sides, adverse, strict=True))
    positions = np.concatenate([side.places[rows] for side, rows in pairs])
    order = np.argsort(positions)
    rows, places = np.nonzero(ranked.players[order] != NO_REASON)
    rows = order[rows]
    lines = {
        "row": positions[rows],
        "rank": places + 1,
        "feature": pd.Categorical.from_codes(ranked.players[rows, places], pd.Index(plan.names)),
        "contribution": ranked.contributions[rows, places],
    }
    if ranked.errors.any():
        lines["standard_error"] = ranked.errors[rows, places]
    if ids := [side.ids[chosen] for side, chosen in pairs if side.ids is not None]:
        codes, distinct = pd.factorize(np.concatenate(ids))
        lines["id"] = pd.Categorical.from_codes(codes[rows], pd.Index(distinct, object))
    return pd.DataFrame(lines)


def _frame_of(sides: list[Rows], adverse: list[Indices], drawn: Indices) -> pd.DataFrame:
    """`drawn` counts through the adverse rows of each side in turn."""
    sources = np.repeat(np.arange(len(sides)), list(map(len, adverse)))[drawn]
    rows = np.concatenate(adverse)[drawn]
    return pd.concat([side.frame.iloc[rows[sources == at]] for at, side in enumerate(sides)])


def _counts(names: list[str], ranked: Ranked, gate: Gate) -> list[ReasonCount]:
    """The rows that are left over must be enough too, or the total would give them away."""
    first, listed = (
        np.bincount(players[players != NO_REASON], minlength=len(names))
        for players in (ranked.players[:, 0], ranked.players)
    )
    shown = [player for player in np.argsort(-first, kind="stable") if gate.allows(first[player])]
    while shown and 0 < len(ranked.players) - first[shown].sum() < gate.minimum:
        shown.pop()
    return [ReasonCount(name=names[p], first=int(first[p]), listed=int(listed[p])) for p in shown]


def _refits(
    subject: Subject,
    plan: ReasonsPlan,
    compared: pd.DataFrame,
    background: pd.DataFrame,
    settings: Settings,
    runner: Runner,
) -> list[Indices]:
    """Each refit's first reasons. On the very same rows, most libraries would repeat the model."""
    if isinstance(training := training_rows(subject, settings), Skip):
        return []
    model, asked, rng = subject.model, settings.stability, generator(settings.seed, "reasons", 1)
    folds = cut_folds(training, asked.split, asked.folds, rng, model.n_classes)
    learned = [fold.learned for fold in folds[-(1 if settings.refit.is_costly else _REFITS) :]]
    job = _RefitJob(
        model,
        subject.outputs,
        training,
        learned,
        compared,
        background,
        plan.players,
        plan.decision,
        settings.seed,
    )
    results = job.run(runner, "Reasons of refits", _refit, range(len(learned)))
    return [result["first"] for result in results if not isinstance(result, Skip)]


@may_decline
def _refit(job: _RefitJob, index: int) -> Result:
    seed = int(generator(job.seed, "reasons", 2, index).integers(2**31))
    model = job.model.refit(job.training.take(job.learned[index]), seed)
    ranked = Ranker(model, job.players, job.decision, job.background).rank(job.compared, 1)
    return {"first": ranked.players[:, 0]}
