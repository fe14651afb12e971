"""What an install holds and declares, and a checkout that shadows one."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from setuptools.config.pyprojecttoml import apply_configuration
from setuptools.dist import Distribution

ROOT = Path(__file__).parents[1]
# Each is pinned by the package that exposes it.
BROUGHT_ALONG = {"pydantic_core": "pydantic", "distributed": "dask", "cloudpickle": "dask"}


def normal(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-").removesuffix("-cpu")


def imported_modules():
    for path in (ROOT / "reportgen").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "test"]
    declared = {normal(name) for names in (project["dependencies"], *extras) for name in names}
    providers = packages_distributions()
    for module in set(imported_modules()) - sys.stdlib_module_names - {"reportgen"}:
        module = BROUGHT_ALONG.get(module, module)
        assert declared & set(map(normal, providers.get(module, [module]))), module


@pytest.fixture
def checkout(tmp_path):
    for name in "reportgen", "templates", "examples":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def test_a_build_holds_every_file_also_of_a_new_folder(checkout, monkeypatch):
    (checkout / "reportgen" / "added").mkdir()
    (checkout / "reportgen" / "added" / "__init__.py").touch()
    monkeypatch.chdir(checkout)
    expected = {
        Path("reportgen", path.relative_to(checkout / "reportgen" if own else checkout))
        for own, folder in ((True, "reportgen"), (False, "templates"), (False, "examples"))
        for path in (checkout / folder).rglob("*.*")
    }
    distribution = apply_configuration(Distribution({"script_name": "setup.py"}), "pyproject.toml")
    distribution.set_defaults()
    distribution.get_command_obj("build_py").build_lib = "built"
    distribution.run_command("build_py")
    assert {path.relative_to("built") for path in Path("built").rglob("*.*")} == expected


def test_a_checkout_finds_its_own_templates_and_examples(checkout):
    """`-S` hides an editable install's mapping, which `pip install .` does not make either."""
    program = (
        "from reportgen.render.wording import Words; print(Words('en')('status.passed'));"
        "from reportgen.cli import main; main(['init', '--example', 'article'])"
    )
    libraries = os.pathsep.join(path for path in sys.path if "-packages" in path)
    before = set(checkout.glob("*.toml"))
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", program],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": libraries},
        text=True,
    )
    assert printed.startswith("passed")
    (config,) = set(checkout.glob("*.toml")) - before
    assert "[experiment" in config.read_text()
