"""What the methods give to features that contribute nothing."""

import numpy as np

from reportgen.render.document import (
    Block,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.experiment.conditions import condition_table, four_decimals
from reportgen.render.experiment.view import ExperimentView, Tracked
from reportgen.terms import Method


def section(view: ExperimentView) -> Section | None:
    proxies = view.trials.with_role("proxy")
    idle = [item for item in view.tracked if item is view.noise or set(item.features) <= {*proxies}]
    if not idle:
        return None
    blocks: list[Block] = [_extremes(view, idle)]
    if view.noise:
        blocks.insert(0, Paragraph(_noise_by_family(view, view.noise)))
        blocks.append(_noise_by_condition(view, view.noise))
    return Section(blocks)


def findings(view: ExperimentView) -> Findings:
    nulls = view.trials.with_role("proxy", "noise")
    if view.experiment.population and nulls:
        handed = view.words("population.nulls", count=len(nulls), clauses=_clauses(view, nulls))
        return {4: handed, 6: _proxy(view)}
    found: Findings = {50: _proxy(view)}
    if features := view.trials.with_role("noise"):
        found[40] = view.words("finding.noise", features=features, clauses=_clauses(view, features))
    return found


def _proxy(view: ExperimentView) -> str | None:
    trials, words, method = view.trials, view.words, view.methods[0]
    proxies = trials.with_role("proxy")
    if not proxies or not trials.with_role("signal"):
        return None
    name = max(proxies, key=lambda name: np.nanmean(trials.share(method, [name])))
    sentence = words("finding.proxy", feature=name, clauses=_clauses(view, [name]))
    if len(view.experiment.conditions) < 2:
        return sentence
    highest = view.condition(int(np.nanargmax(view.means(method, [name]))))
    return words.sentences(
        sentence, words("finding.proxy_peak", method=view.method(method), place=highest)
    )


def _families(view: ExperimentView) -> dict[str, list[Method]]:
    """The methods, with the two modes of SHAP as one."""
    grouped: dict[str, list[Method]] = {}
    for method in view.methods:
        grouped.setdefault("shap" if method in view.modes else method, []).append(method)
    return grouped


def _clauses(view: ExperimentView, features: list[str]) -> list[str]:
    return [
        view.words(f"finding.under.{key}", share=_span_of_means(view, features, methods))
        for key, methods in _families(view).items()
    ]


def _span_of_means(view: ExperimentView, features: list[str], methods: list[Method]) -> str:
    return view.span(np.concatenate([view.means(method, features) for method in methods]))


def _noise_by_family(view: ExperimentView, noise: Tracked) -> str:
    sentences = []
    for key, methods in _families(view).items():
        shares = np.concatenate([view.trials.share(method, noise.features) for method in methods])
        sentences.append(
            view.words(
                "misattribution.ranges",
                features=noise.features,
                method="SHAP" if key == "shap" else view.inline_method(methods[0]),
                by_condition=_span_of_means(view, noise.features, methods),
                by_trial=view.span(shares, ".2%"),
            )
        )
    return view.words.sentences(*sentences)


def _extremes(view: ExperimentView, items: list[Tracked]) -> TableBlock:
    words, trials = view.words, view.trials
    pairs = [(item, method) for item in items for method in view.methods]
    shares = [trials.share(method, item.features) for item, method in pairs]
    columns = [
        TableColumn(words("feature"), [item.label for item, _ in pairs]),
        TableColumn(words("method_column"), [view.method(method) for _, method in pairs]),
    ]
    scopes = {"by_condition": list(map(trials.by_condition, shares)), "by_trial": shares}
    for scope, values in scopes.items():
        group = words(f"misattribution.{scope}")
        columns.append(four_decimals(words("lowest"), map(np.nanmin, values), group))
        columns.append(four_decimals(words("highest"), map(np.nanmax, values), group))
    zeros = [
        words("of", count=int((s == 0).sum()), total=int(np.isfinite(s).sum())) for s in shares
    ]
    columns.append(NumberColumn(words("misattribution.zeros"), zeros))
    return TableBlock(words("misattribution.extremes"), columns)


def _noise_by_condition(view: ExperimentView, noise: Tracked) -> TableBlock:
    words = view.words
    means = {method: view.means(method, noise.features) for method in view.methods}
    columns = [four_decimals(view.short_method(m), means[m], words("share")) for m in means]
    for other in ("tree_path_dependent", "permutation"):
        if "interventional" in means and other in means:
            gaps, group = abs(means["interventional"] - means[other]), words("misattribution.gap")
            columns.append(four_decimals(view.short_method(other), gaps, group))
    return condition_table(view, words("misattribution.noise", features=noise.features), columns)
