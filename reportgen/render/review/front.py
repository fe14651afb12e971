"""Page one of a review: what the sections do not offer for it, and how much fits."""

from dataclasses import replace

from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS, REFERENCE
from reportgen.render.document import Figure, Front
from reportgen.render.messages import message_of, remedy_of
from reportgen.render.numbers import percent
from reportgen.render.questions import Answer, ReviewFront
from reportgen.render.review import alerts, directions, explained
from reportgen.render.review.room import EXTENTS, ROW_HEIGHT, Extent, fits
from reportgen.render.review.verdicts import of_another_model, sense
from reportgen.render.review.view import ReviewView, event_of
from reportgen.render.sections import answers_of
from reportgen.render.shared.front import completed
from reportgen.terms import VERDICTS


def front(view: ReviewView) -> Front:
    """The fullest that fits on one page."""
    offered = answers_of(view)
    for extent in EXTENTS:
        page = _page(view, offered, extent)
        if fits(completed(page, view, []), len(view.leading(extent.features)), view):
            break
    assert page.figure
    page.figure = _drawn(view, page.figure, extent.features)
    return page


def _page(view: ReviewView, offered: dict[str, list[Answer]], extent: Extent) -> ReviewFront:
    words = view.words
    answers = {question: found[: extent.answers] for question, found in offered.items()}
    answers["good"] = offered["good"][: extent.answers + 2]
    answers["can_go"] = _can_go(view, offered["can_go"][: extent.answers + 1], extent.features)
    return ReviewFront(
        title=words(
            "review.title" if view.review.data.target else "no_target.title", target=view.target
        ),
        facts=_facts(view),
        performance=words.sentences(*(answer.text for answer in answers["good"])),
        figure=_figure(view, extent.features),
        caveats=_caveats(view),
        warnings=alerts.warnings(view, extent.checks, extent.of_each_check),
        answers=answers,
        reconciled=words.sentences(*_reconciled(view)),
    )


def _facts(view: ReviewView) -> list[tuple[str, str]]:
    words, model, data = view.words, view.review.model, view.review.data
    paths = [file.path for file in view.record.inputs if file.role == "model" and file.path]
    path = ", ".join(paths if len(paths) < 3 else [paths[0], "…", paths[-1]])
    name = f"{model.package} {model.estimator}" + (f" ({path})" if path else "")
    return [
        (words("front.model"), words(f"review.{model.origin}", model=name)),
        *_target(view),
        (words("review.held_out"), f"{data.held_out_rows:,}"),
    ]


def _target(view: ReviewView) -> list[tuple[str, str]]:
    words, data = view.words, view.review.data
    label = data.positive_class and view.label(data.positive_class)
    if not data.target:
        return [(words("review.explained_class"), label)] if label else []
    return [(words("review.target"), event_of(data.target, label) if label else data.target)]


def _can_go(view: ReviewView, offered: list[Answer], most_names: int) -> list[Answer]:
    words, review, found = view.words, view.review, [*offered]
    if not review.selection:
        why = view.why_skipped("selection") or view.why_skipped("drop_column")
        found.insert(0, Answer(words.sentences(words("front.no_selection"), why)))
    elif review.selection.confirmed:
        named = _either_side(view, set(review.selection.kept), most_names)
        found[0] = replace(found[0], text=words.sentences(found[0].text, named))
    of_the_refit = of_another_model(view)
    if of_the_refit and not any(of_the_refit in answer.text for answer in found):
        found.append(Answer(of_the_refit, ("verdicts",)))
    return found


def _either_side(view: ReviewView, kept: set[str], most: int) -> str:
    """The columns that can go; but if they are too many to name, and the kept fewer, those."""
    names = [item.name for item in view.review.evidence]
    key, named = "front.can_go", [name for name in names if name not in kept]
    if len(named) > max(most, len(kept)):
        key, named = "front.to_keep", [name for name in names if name in kept]
    marked = [view.words.format_field(name, "name") for name in named]
    listed = view.words("list.comma").join(marked) if len(named) <= 2 * most else None
    return view.words(key, features=listed or view.words.join(marked), count=len(named))


def _reconciled(view: ReviewView) -> list[str]:
    """Whether the scored predictions are known to be the model's own."""
    if view.review.model.origin == "fitted":  # a caveat says so
        return []
    checks = [c for c in view.record.checks if c.code.startswith("reconciled")]
    return [message_of(check, view.words) for check in checks if check.status != "warning"]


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
    caveats += explained.caveats(view)
    if not attribution:
        return [*caveats, words("caveat.no_shap"), view.why_skipped("shap") or "", *_always(view)]
    if attribution.background_source == "held_out":
        caveats.append(words("caveat.no_training"))
    if attribution.source == "library":
        caveats.append(words("caveat.library_shap", package=review.model.package))
    elif attribution.source != "engine":
        error = attribution.estimate_error
        caveats.append(words(f"estimates.caveat_{attribution.source}", error=error))
    return [*caveats, *_always(view)]


def _always(view: ReviewView) -> list[str]:
    return [view.words("limits.cause"), view.words("caveat.share")]


def _figure(view: ReviewView, most: int) -> Figure:
    words, items = view.words, view.leading(most)
    stamp = view.stamp(*(view.shap_facts(view.modes) or [view.shuffle_facts]))
    caption = words("review.figure", shown=len(items), total=len(view.review.evidence))
    given = [verdict for verdict in VERDICTS if any(item.verdict == verdict for item in items)]
    gists = [
        words(f"gist.{sense(view, v)}", name=words(f"verdict.{v}").capitalize()) for v in given
    ]
    pictures = words("review.pictures") if view.directions else None
    return Figure("summary", words.sentences(caption, pictures, *gists), stamp, caption)


def _drawn(view: ReviewView, figure: Figure, most: int) -> Figure:
    words, noise, look = view.words, view.review.noise_line, METHOD_LOOKS[view.lead_method]
    other = next((mode for mode in view.modes if mode != view.mode), None)
    key = [(view.method(view.lead_method), look.swatch)]
    if other:
        key.append((view.method(other), charts.curves.TICK))
    if noise:
        key.append((words("importance.noise_line", share=noise.share), REFERENCE))
    lines, told = [], []
    for item in view.leading(most):
        share = view.share(item.name)
        tag = (
            None if item.verdict == "untested" else (words(f"verdict.{item.verdict}"), item.verdict)
        )
        second = view.share(item.name, other) if other else None
        line = charts.curves.Driver(item.name, share, percent(share), second, tag)
        if found := view.directions.get(item.name):
            line.words = directions.direction_of(view, item.name, brief=True)
            line.heights, line.as_bars = directions.heights(found), directions.is_by_level(found)
            line.is_clear = found.direction != "flat"
        lines.append(line)
        about = [percent(share), directions.direction_of(view, item.name), tag[0] if tag else ""]
        told.append(f"{item.name} ({words('list.comma').join(filter(None, about))})")
    figure.description = words.sentences(figure.description, words("list.comma").join(told))
    headings = words("share"), words("direction.title"), words("verdicts.verdict")
    line_at = noise.share if noise else None
    return charts.curves.drivers(figure, lines, look, key, headings, line_at, ROW_HEIGHT)
