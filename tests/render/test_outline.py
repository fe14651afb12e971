import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import reportgen
from reportgen.render.outline import OUTLINES
from reportgen.render.sections import module_of, view_of

SAVED = Path(__file__).parents[1] / "record" / "format-1"


@pytest.mark.parametrize("kind", OUTLINES)
def test_tables_and_findings_do_not_wait_for_matplotlib(kind):
    program = (
        "import sys, reportgen; record = reportgen.load(sys.argv[1]);"
        "assert record.tables and record.findings and 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, SAVED / kind], check=True)


@pytest.mark.parametrize("kind", OUTLINES)
def test_no_two_sections_write_the_same_table(kind):
    view = view_of(reportgen.load(SAVED / kind))
    modules = [module for module in map(module_of, OUTLINES[kind]) if hasattr(module, "tables")]
    names = Counter(name for module in modules for name in module.tables(view))
    assert set(names.values()) == {1}
