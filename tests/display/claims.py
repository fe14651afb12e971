"""Which test checks which table, figure or CSV file."""

import re
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Claim:
    reports: tuple[str, ...]
    kind: str
    section: str | None
    caption: str

    def fits(self, section, block):
        return section == self.section and re.search(self.caption, block.caption) is not None

    def blocks(self, report):
        found = [block for section, block in report.blocks(self.kind) if self.fits(section, block)]
        assert found, f"No {self.kind} of section {self.section} matches {self.caption!r}."
        return found


def on(*reports):
    """Runs a test on each of these reports, which it takes as `report`, `record` or `study`."""
    return pytest.mark.parametrize("report_name", reports)


def covers(reports, section=None, **wanted):
    """Like `on`, but also hands the test a block, and tells the completeness test so.

    The one keyword is `table`, `tables`, `figure`, `figures` or `csv`, with a pattern that the
    caption or the file's name holds. The test takes the block, or the list, under that name.
    """
    ((argument, caption),) = wanted.items()
    claim = Claim(tuple(reports), argument.removesuffix("s"), section, caption)

    def decorate(test):
        test.claim = claim
        return on(*reports)(test)

    return decorate
