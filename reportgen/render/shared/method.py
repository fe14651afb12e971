"""The appendix that lets the record be rebuilt: method, settings, versions and hashes."""

from collections.abc import Callable

from reportgen.record.common import Setting
from reportgen.render.document import (
    Badge,
    Block,
    Bullets,
    Code,
    FactList,
    Heading,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.experiment.view import ExperimentView
from reportgen.render.numbers import as_item, written
from reportgen.render.review.view import ReviewView
from reportgen.render.shared.view import View
from reportgen.render.tables import CsvTables

LONGEST_VALUE = 400
ALWAYS_LISTED = ("shap.", "permutation.", "seed")


def section(view: ExperimentView | ReviewView) -> Section:
    words, record = view.words, view.record
    blocks: list[Block] = [
        Bullets([words(f"definition.{name}", name=view.method(name)) for name in view.methods])
    ]
    if isinstance(view, ReviewView):
        blocks += [Heading(words("method.model")), _model(view)]
    if record.inputs:
        blocks += [Heading(words("method.inputs")), _inputs(view)]
    versions = ", ".join(f"{name}\N{NO-BREAK SPACE}{v}" for name, v in record.versions.items())
    blocks += [
        *_settings(view),
        Heading(words("method.rebuild")),
        Code(record.command) if record.command else Paragraph(words("method.from_python")),
        FactList(
            [(words("method.versions"), versions), ("PDF", words("method.attached"))], dense=True
        ),
    ]
    return Section(blocks, appendix=True)


def tables(view: View) -> CsvTables:
    return {"settings": view.record.settings}


def _model(view: ReviewView) -> FactList:
    words, model = view.words, view.review.model
    has_covers = "tree_path_dependent" in view.modes
    size = [
        words("method.size", trees=model.trees, leaves=model.leaves) if model.trees else None,
        words("method.rounds", used=model.rounds, stored=model.rounds_stored or model.rounds)
        if model.rounds
        else None,
    ]
    pairs = [
        (words("front.model"), f"{model.package} {model.estimator}"),
        (words("method.objective"), model.objective),
        (words("method.trees"), words.sentences(*size)),
        (words("method.covers"), words(f"cover.{model.cover}") if has_covers else ""),
    ]
    if attribution := view.review.attribution:
        bases = [
            f"{words(f'mode.{mode}')} "
            + " / ".join(words.format_field(v, "sig5") for v in values[:8])
            for mode, values in attribution.base_values.items()
        ]
        pairs.append((words("method.base", unit=view.unit), words("list.comma").join(bases)))
    pairs.append((words("method.params"), written(model.params)[: 5 * LONGEST_VALUE]))
    return FactList([pair for pair in pairs if pair[1]], dense=True)


def _inputs(view: View) -> FactList:
    words, pairs = view.words, []
    for source in view.record.inputs:
        reading = f" ({written(source.reading)})" if source.reading else ""
        name = source.path or words("method.object")
        pairs += [(words(f"role.{source.role}"), name + reading), ("SHA-256", source.sha256)]
    return FactList(pairs, dense=True)


def _settings(view: View) -> list[Block]:
    """A table of what the user set, and of what sizes the study; the defaults follow as text."""
    words, settings = view.words, view.record.settings
    listed = [s for s in settings if s.asked is not None or s.key.startswith(ALWAYS_LISTED)]
    default = Badge(words("setting.default"), "skipped")

    def used(setting: Setting, write: Callable[[object], str] = written) -> str:
        return (
            words("setting.none") if setting.used in (None, [], {}) else _cut(write(setting.used))
        )

    asked = [default if s.asked is None else _cut(written(s.asked)) for s in listed]
    columns = [
        TableColumn(words("setting.key"), [setting.key for setting in listed]),
        TableColumn(words("setting.asked"), asked),
        TableColumn(words("setting.used"), [used(setting) for setting in listed]),
    ]
    defaults: dict[str, list[str]] = {}
    for setting in settings:
        if setting not in listed:
            table, _, key = setting.key.rpartition(".")
            defaults.setdefault(table, []).append(f"{key}={used(setting, as_item)}")
    pairs = [(f"[{table}]" if table else "", ", ".join(keys)) for table, keys in defaults.items()]
    return [
        TableBlock(words("method.settings"), columns, dense=True),
        Heading(words("method.defaults")),
        FactList(pairs, dense=True),
    ]


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + " ..."
