"""The settings of a review, as they were used."""

from pydantic import JsonValue

from reportgen.record.common import Exactness
from reportgen.record.review import Review
from reportgen.record.rows import RARE_LABEL
from reportgen.studies.review.context import Context
from reportgen.studies.review.refits import Refits


def settings_used(
    context: Context, review: Review, refits: Refits, exactness: list[Exactness]
) -> dict[str, JsonValue]:
    """Settings of analyses that were skipped did not apply, and are left out."""
    config = context.config
    used: dict[str, JsonValue] = {
        "seed": config.seed,
        "data.metric": review.metric,
        "permutation.repeats": review.permutation_repeats,
        "permutation.rows": review.permutation_rows,
        "verdicts.alpha": review.alpha,
        "groups.threshold": config.groups.threshold,
        "groups.named": {name: [*members] for name, members in config.groups.named.items()},
        "privacy.show_values": config.privacy.show_values,
        "privacy.min_level_rows": config.privacy.min_level_rows,
        "refit.enabled": review.refit is not None,
    }
    if attribution := review.attribution:
        used |= {
            "shap.rows": attribution.rows,
            "shap.background_pool": attribution.background_offered,
            "shap.background_rows": attribution.background_rows,
            "shap.background_choice": config.shap.background_choice,
            "shap.audit_rows": max(each.audit_rows for each in exactness),
            "shap.interaction_rows": review.interactions.rows if review.interactions else 0,
            "cases.rows": [*config.cases.rows],
            "cases.ids": [
                i if config.privacy.show_values else RARE_LABEL for i in config.cases.ids
            ],
        }
    if context.training:  # they also give the training score
        used["refit.rows"] = len(context.training)
    if review.refit:
        used |= {
            "refit.max_features": refits.max_features,
            "stability.repeats": review.stability.repeats if review.stability else 0,
        }
    if review.stability:
        used |= {
            "stability.folds": review.stability.folds,
            "stability.split": review.stability.split,
            "stability.column": config.stability.column,
        }
    return context.subject.used | used
