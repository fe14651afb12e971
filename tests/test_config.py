import re
from pathlib import Path

import pytest

from reportgen.config.file import make_config, read_config
from reportgen.config.schema import Config
from reportgen.errors import ConfigError
from tests.config_reference import PAGE, reference

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"shap": {"backgrond_rows": 5}}, "'shap.backgrond_rows'. Did you mean 'background_rows'?"),
        ({"experimant": {}}, "Did you mean 'experiment'?"),
        ({"title": "x"}, "It belongs under [report]"),
        ({"model": {"library": "lightgmb"}}, "'decision_tree'. Did you mean 'lightgbm'?"),
        ({"shap": {"rows": 0}}, "shap.rows = 0 is not valid: it should be greater than or equal"),
        ({"shap": {"rows": "500"}}, "shap.rows = '500'"),
        ({"experiment": {"grid": {"rho": 0.5}}}, "experiment.grid.rho = 0.5"),
        ({"experiment": {"seeds": [0, -1]}}, "experiment.seeds = -1"),
        ({"data": "test.csv"}, "it should be a table, [data]"),
        ({"experiment": {}, "data": {"path": "a.csv"}}, "Remove [experiment]"),
        ({"model": {"trust_pickle": True}}, "unknown key 'model.trust_pickle'"),
    ],
)
def test_a_bad_setting_is_named_with_its_remedy(tables, expected):
    with pytest.raises(ConfigError, match=re.escape(expected)):
        make_config(tables)


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    text = (ROOT / "article.toml").read_text(encoding="utf-8")
    (tmp_path / "a.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (
        read_config(tmp_path / "a.toml").as_asked() == read_config(ROOT / "article.toml").as_asked()
    )


def test_a_syntax_error_names_the_file_and_the_line(tmp_path):
    (tmp_path / "a.toml").write_text("[report]\ntitle = oops\n")
    with pytest.raises(ConfigError, match=r"a\.toml: not valid TOML.*line 2"):
        read_config(tmp_path / "a.toml")


def test_paths_are_relative_to_the_config_and_options_override_it(tmp_path):
    (tmp_path / "a.toml").write_text('[data]\npath = "x.csv"\ntarget = "a"')
    config = read_config(tmp_path / "a.toml", {"data.target": "b"})
    assert (config.locate(config.data.path), config.data.target) == (tmp_path / "x.csv", "b")


def test_an_axis_means_the_same_quoted_or_not():
    nested = make_config({"experiment": {"grid": {"shap": {"rows": [1, 2]}}}})
    assert nested.experiment.grid == {"shap.rows": [1, 2]}


def test_the_shipped_article_is_the_one_at_the_top():
    assert (ROOT / "examples/article.toml").read_bytes() == (ROOT / "article.toml").read_bytes()


def test_the_config_reference_is_current():
    """Run `python -m tests.config_reference` to rewrite it."""
    assert PAGE.read_text(encoding="utf-8").endswith(reference(Config))
