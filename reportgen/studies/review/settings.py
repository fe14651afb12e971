"""A review's settings, resolved once: every "auto" and "all" is what it stands for here."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from pydantic import JsonValue

from reportgen.config.file import flatten
from reportgen.config.schema import CasesConfig, Config, GroupsConfig, PrivacyConfig, VerdictsConfig
from reportgen.errors import ConfigError
from reportgen.measures.metrics import Metric, metric_for
from reportgen.measures.splitting import split_kind
from reportgen.models.base import Length
from reportgen.record.common import Exactness
from reportgen.record.privacy import Gate
from reportgen.record.review import Review
from reportgen.record.rows import RARE_LABEL
from reportgen.studies.review.shortening import refit_length, refit_levels
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.workload import Workload
from reportgen.terms import SplitKind

# The most features that a report can show one by one. Results never depend on how many it does.
LEADING = 40
_MAX_FEATURES = 30
_REPEATS = 3

Value = TypeVar("Value")


@dataclass(frozen=True)
class ShapSettings:
    rows: int
    background_pool: int
    background_rows: int
    background_choice: Literal["random", "first"]
    audit_rows: int
    interaction_rows: int


@dataclass(frozen=True)
class PermutationSettings:
    repeats: int
    rows: int


@dataclass(frozen=True)
class RefitSettings:
    enabled: bool
    rows: int
    max_features: int
    adapts: bool  # so that only the columns are dropped alone whose verdicts may turn on it
    is_costly: bool
    length: Length | None  # of a refit, if it is to be shorter than the model
    length_adapts: bool  # so that it is given up if it does not reproduce the model
    levels: int | None  # that a refit's columns of numbers are rounded to
    levels_adapt: bool  # likewise


@dataclass(frozen=True)
class StabilitySettings:
    repeats: int
    folds: int
    split: SplitKind
    column: str | None


@dataclass(frozen=True)
class Settings:
    seed: int
    metric: Metric
    verdict_metric: Metric
    extra_rows: int  # explained for each refit, and for the training stages
    extra_background_rows: int
    shap: ShapSettings
    permutation: PermutationSettings
    refit: RefitSettings
    stability: StabilitySettings
    verdicts: VerdictsConfig
    groups: GroupsConfig
    privacy: PrivacyConfig
    cases: CasesConfig

    @property
    def gate(self) -> Gate:
        return Gate(self.privacy.min_level_rows)


def resolve(config: Config, subject: Subject) -> Settings:
    """Raises ConfigError for settings that do not suit the subject."""
    task, workload = subject.model.task, Workload.of(subject.model)
    metric = metric_for(task, config.data.metric)
    training_rows = _count(config.refit.rows, 0, len(subject.train or ()))
    length = refit_length(subject.model, training_rows, config.refit.trees)
    is_costly = training_rows > 0 and workload.is_costly(training_rows)
    levels = None if isinstance(config.refit.levels, str) else config.refit.levels
    if subject.train and is_costly and config.refit.levels == config.refit.trees == "auto":
        levels = refit_levels(subject.model, subject.train, training_rows)
    return Settings(
        seed=config.seed,
        metric=metric,
        # Accuracy ignores every change that does not cross the threshold, so it finds little.
        verdict_metric=metric_for(task, None) if metric.name == "accuracy" else metric,
        extra_rows=workload.extra_rows(),
        extra_background_rows=workload.extra_background_rows(),
        shap=_shap(config, subject, workload),
        permutation=PermutationSettings(
            config.permutation.repeats,
            _count(config.permutation.rows, workload.shuffled_rows(), len(subject.held_out)),
        ),
        refit=RefitSettings(
            config.refit.enabled,
            training_rows,
            _unless_auto(config.refit.max_features, _MAX_FEATURES),
            config.refit.max_features == "auto",
            is_costly,
            length,
            config.refit.trees == "auto",
            levels,
            config.refit.levels == "auto",
        ),
        stability=StabilitySettings(
            _unless_auto(config.stability.repeats, 1 if is_costly else _REPEATS),
            config.stability.folds,
            _checked_split(config, subject),
            config.stability.column,
        ),
        verdicts=config.verdicts,
        groups=config.groups,
        privacy=config.privacy,
        cases=config.cases,
    )


def _unless_auto(setting: Value | Literal["auto"], adapted: Value) -> Value:
    return adapted if setting == "auto" else setting  # type: ignore[return-value]


def _count(setting: int | Literal["all", "auto"], adapted: int, available: int) -> int:
    return available if setting == "all" else min(_unless_auto(setting, adapted), available)


def _shap(config: Config, subject: Subject, workload: Workload) -> ShapSettings:
    asked, leading = config.shap, min(len(subject.features), LEADING)
    rows = _count(asked.rows, workload.explained_rows(), len(subject.held_out.counted))
    pool = _count(asked.background_pool, 0, len(subject.known))
    return ShapSettings(
        rows=rows,
        background_pool=pool,
        background_rows=_count(asked.background_rows, workload.background_rows(), pool),
        background_choice=asked.background_choice,
        audit_rows=asked.audit_rows,
        interaction_rows=_count(asked.interaction_rows, workload.interaction_rows(leading), rows),
    )


def _checked_split(config: Config, subject: Subject) -> SplitKind:
    column, kind = config.stability.column, config.stability.kind(subject.model.task)
    if kind == "stratified" and not subject.classes:
        raise ConfigError(
            'stability.split is "stratified", which needs classes, but the model is a regression. '
            'Use "random", "grouped" or "time".'
        )
    if kind in ("random", "stratified") and column is not None:
        raise ConfigError(
            f"stability.column is {column!r}, but {kind} folds do not use it. "
            'Set stability.split to "grouped" or "time", or remove the column.'
        )
    if kind == "grouped" and subject.train is not None and subject.train.groups is None:
        raise ConfigError(
            'stability.split is "grouped", which needs a column of the training data that names '
            "each row's group. Set data.group."
        )
    return split_kind(subject.known, kind)


def settings_used(
    settings: Settings, sampled: Subject, review: Review, exactness: list[Exactness]
) -> dict[str, JsonValue]:
    """By dotted key. Settings of analyses that were skipped did not apply, and are left out."""
    tables: dict[str, JsonValue] = {"privacy": settings.privacy.model_dump()}
    if review.has_target:
        tables |= {
            "permutation": {"repeats": settings.permutation.repeats, "rows": len(sampled.held_out)},
            "verdicts": settings.verdicts.model_dump(),
        }
    used: dict[str, Any] = {
        "seed": settings.seed,
        "groups.threshold": settings.groups.threshold,
        "groups.named": settings.groups.named,
        "refit.enabled": review.refit is not None,
    }
    if review.attribution:
        tables["shap"] = asdict(settings.shap) | {
            "audit_rows": max(each.audit_rows for each in exactness),
            "interaction_rows": review.interactions.rows if review.interactions else 0,
        }
        ids = [i if settings.privacy.show_values else RARE_LABEL for i in settings.cases.ids]
        used |= {"cases.rows": settings.cases.rows, "cases.ids": ids}
    if sampled.train:  # they also give the training score
        used["refit.rows"] = len(sampled.train)
    if review.refit:
        used |= {"refit.max_features": settings.refit.max_features, "stability.repeats": 0}
        used["refit.trees"] = review.refit.shortened.trees if review.refit.shortened else "all"
        used["refit.levels"] = review.refit.levels or "all"
    if review.stability:
        tables["stability"] = asdict(settings.stability)
    return used | flatten(tables)
