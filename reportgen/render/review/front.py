"""Page one of a review."""

from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS, REFERENCE
from reportgen.render.document import Figure, Front
from reportgen.render.messages import message_of, remedy_of
from reportgen.render.numbers import decimals_for, fixed, percent
from reportgen.render.review.verdicts import sense
from reportgen.render.review.view import ReviewView
from reportgen.terms import VERDICTS, Method

MOST_FEATURES = 10


def front(view: ReviewView) -> Front:
    words, model, data = view.words, view.review.model, view.review.data
    positive = data.positive_class
    target = data.target if positive is None else f"{data.target} = {view.label(positive)}"
    path = next((source.path for source in view.record.inputs if source.role == "model"), None)
    name = f"{model.package} {model.estimator}" + (f" ({path})" if path else "")
    return Front(
        title=words("review.title", target=data.target),
        facts=[
            (words("front.model"), words(f"review.{model.origin}", model=name)),
            (words("review.target"), target),
            (words("review.held_out"), f"{data.held_out_rows:,}"),
        ],
        performance=words.sentences(_performance(view), *_reconciled(view)),
        figure=_figure(view),
        caveats=_caveats(view),
    )


def _performance(view: ReviewView) -> str:
    score = next(score for score in view.review.scores if score.metric == view.review.metric)
    decimals = decimals_for([score.held_out], 3)
    return view.words(
        "review.performance" if score.training is None else "review.performance_trained",
        metric=view.metric,
        **{
            key: fixed(getattr(score, key), decimals)
            for key in ("held_out", "baseline", "training")
        },
    )


def _reconciled(view: ReviewView) -> list[str]:
    """Whether the scored predictions are known to be the model's own."""
    checks = [check for check in view.record.checks if check.code.startswith("reconciled")]
    return [message_of(check, view.words) for check in checks]


def _caveats(view: ReviewView) -> list[str]:
    words, review, attribution = view.words, view.review, view.review.attribution
    weak = (check for check in view.record.warnings if check.code == "weak_model")
    caveats = [*filter(None, (remedy_of(check, words) for check in weak))]
    if review.digits:
        caveats.append(words("review.one_row", digits=review.digits))
    if review.model.origin == "fitted":
        caveats.append(words("caveat.fitted"))
    if view.class_order == "predictions":
        caveats.append(words("data.class_order.predictions", classes=view.classes))
    if review.data.training_rows is None:
        caveats.append(words("caveat.no_training" if attribution else "caveat.no_refits"))
    if not attribution:
        caveats.append(words.sentences(words("caveat.no_shap"), view.why_skipped("shap")))
    elif attribution.source == "library":
        caveats.append(words("caveat.library_shap", package=review.model.package))
    return [*caveats, words("limits.cause"), words("caveat.share")]


def _figure(view: ReviewView) -> Figure:
    words, noise = view.words, view.review.noise_line
    items = view.leading(MOST_FEATURES)
    names = [item.name for item in items]
    methods: list[Method] = [*view.modes] or [view.lead_method]
    series = [
        charts.bars.Series([view.share(name, m) for name in names], METHOD_LOOKS[m])
        for m in methods
    ]
    key = [(view.method(method), METHOD_LOOKS[method].swatch) for method in methods]
    if noise:
        key.append((words("importance.noise_line", share=noise.share), REFERENCE))
    panel = charts.bars.Panel(
        "", words("share"), series, percent=True, reference=noise.share if noise else None
    )
    tags = [(words(f"verdict.{item.verdict}"), item.verdict) for item in items]
    height = 1.7 if view.record.baseline else 2.2  # its paragraph must fit on the page too
    stamp = view.stamp(*(view.shap_facts(view.modes) or [view.shuffle_facts]))
    caption = words("review.figure", shown=len(names), total=len(view.review.evidence))
    given = [verdict for verdict in VERDICTS if any(item.verdict == verdict for item in items)]
    gists = [
        words(f"gist.{sense(view, v)}", name=words(f"verdict.{v}").capitalize()) for v in given
    ]
    listed = [f"{n} {percent(view.share(n))} ({v})" for n, (v, _) in zip(names, tags, strict=True)]
    description = words.sentences(caption, words("list.comma").join(listed))
    figure = Figure("summary", words.sentences(caption, *gists), stamp, description)
    row_height = min(height / len(names), 0.5)
    return charts.bars.feature_rows(
        figure, names, [panel], key=key, tags=tags, row_height=row_height
    )
