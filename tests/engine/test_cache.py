import os
import shutil
import subprocess
import sys
from pathlib import Path

import reportgen

SCRIPT = """
from reportgen.engine.routing import goes_left
from tests.engine.forests import assemble
stump = assemble([1, -1, -1], [2, -1, -1], [0, -1, -1], [0, 3], cover=None, value=None)
print(goes_left(stump, [0], [-1.0])[0, 0])
"""


def test_a_read_only_install_caches_elsewhere_and_notices_an_edited_callee(tmp_path):
    engine = tmp_path / "reportgen" / "engine"
    source = Path(reportgen.__file__).parent / "engine"
    shutil.copytree(source, engine, ignore=shutil.ignore_patterns("__pycache__"))
    (engine.parent / "__init__.py").touch()
    shutil.copy(source.parent / "errors.py", engine.parent)
    (engine / "__pycache__").touch()  # a file in its way stops even root from writing there
    home = tmp_path / "home"
    settings = {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": Path(__file__).parents[2]}
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | settings

    def run():
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert run() == "True"
    assert list(home.rglob("*.nbc"))
    lanes = engine / "lanes.py"
    lanes.write_text(lanes.read_text().replace('fcmp_ordered("<="', 'fcmp_ordered(">"'))
    assert run() == "False"


def test_disabled_compilation_is_named_with_its_remedy():
    finished = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert "InputError: NUMBA_DISABLE_JIT is set" in finished.stderr
