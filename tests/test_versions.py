import json
import subprocess
import sys
from importlib import import_module

from reportgen.versions import versions_of


def test_versions_are_those_of_the_libraries_without_importing_them():
    code = (
        "import json, sys; from reportgen.versions import versions_of;"
        "print(json.dumps([versions_of(['lightgbm', 'xgboost']), 'numpy' in sys.modules]))"
    )
    versions, imported = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not imported
    for name, module in {"numpy": "numpy", "scikit-learn": "sklearn", "xgboost": "xgboost"}.items():
        assert versions[name] == import_module(module).__version__
    assert versions == versions_of(["xgboost", "lightgbm"])


def test_a_package_that_is_not_installed_is_left_out():
    assert versions_of(["not-installed"]) == versions_of([])
