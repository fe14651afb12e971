"""Objectives whose output orders rows, and estimates no target that could be scored."""

from collections.abc import Mapping
from typing import Literal

Ordering = Literal["ranking", "hazard", "time", "anomaly"]

_ORDERINGS: Mapping[str, Ordering] = {
    **dict.fromkeys(("lambdarank", "rank_xendcg", "rank"), "ranking"),
    **dict.fromkeys(("YetiRank", "YetiRankPairwise", "PairLogit", "PairLogitPairwise"), "ranking"),
    **dict.fromkeys(("QueryRMSE", "QuerySoftMax", "QueryCrossEntropy", "GroupQuantile"), "ranking"),
    **dict.fromkeys(("LambdaMart", "StochasticRank", "StochasticFilter"), "ranking"),
    **dict.fromkeys(("survival:cox", "Cox"), "hazard"),
    **dict.fromkeys(("survival:aft", "SurvivalAft"), "time"),
    "score_samples": "anomaly",
}


def ordering_of(objective: str) -> Ordering | None:
    """A colon may bring a variant, as in `rank:ndcg`, or CatBoost's options."""
    return _ORDERINGS.get(objective) or _ORDERINGS.get(objective.partition(":")[0])
