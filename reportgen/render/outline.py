"""The registry: which sections each kind of report has, in order.

An entry names a module under `render`, and its last part is the section's name. The module has:

    section(view)    a `Section`, or None where it does not apply
    tables(view)     optional: its CSV tables, which are written even if the section is left out
    findings(view)   optional: its sentences for page one, likewise
"""

# These two are shown whenever the record holds them, whatever `report.sections` lists.
OPENING = ("comparison.changes", "shared.notes")
# In `report.sections`, this stands for all that apply, with the PDF in its short form.
DEFAULT_SECTIONS = "default"
OUTLINES = {
    "review": (
        "review.performance",
        "review.segments",
        "review.drift",
        "comparison.history",
        "review.importance",
        "review.verdicts",
        "review.selection",
        "review.modes",
        "review.stability",
        "review.effects",
        "review.interactions",
        "review.cases",
        "review.reasons",
        "review.splits",
        "review.stages",
        "shared.checks",
        "shared.limits",
        "shared.signoff",
        "review.primer",
        "review.data",
        "shared.method",
    ),
    "experiment": (
        "experiment.performance",
        "comparison.history",
        "experiment.axes",
        "experiment.shares",
        "experiment.modes",
        "experiment.misattribution",
        "experiment.truth",
        "experiment.verdicts",
        "experiment.stages",
        "shared.checks",
        "shared.limits",
        "shared.signoff",
        "experiment.trials",
        "shared.method",
    ),
}


def name_of(entry: str) -> str:
    return entry.rpartition(".")[2]


SECTION_NAMES = tuple({name_of(entry): None for entries in OUTLINES.values() for entry in entries})
TEMPLATE_NAMES = ("custom.css", *(f"{name}.html" for name in ("front", *SECTION_NAMES)))
