import pytest

from reportgen.config.file import read_config
from reportgen.errors import ConfigError


def read(folder, text):
    (folder / "a.toml").write_text(text)
    return read_config(folder / "a.toml")


@pytest.mark.parametrize("key", ["data.path", "model.path", "report.output"])
@pytest.mark.parametrize("path", [r"C:\Users\me", r"data\test.csv", r"data\new", r"a\model", "a\\"])
def test_a_windows_path_in_double_quotes_gets_the_remedy(key, path, tmp_path):
    with pytest.raises(ConfigError, match=r"a\.toml.*single quotes.*forward slashes"):
        read(tmp_path, f'{key} = "{path}"\n')
    assert read(tmp_path, f"data.path = '{path}'\n").data.path == path


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "[" * 5000 + "]" * 5000,
        "a = " + "{a = " * 5000 + "1" + "}" * 5000,
        "[model.params" + ".a" * 600 + "]",
        "seed = " + "9" * 5000,
    ],
    ids=["lists", "tables", "keys", "digits"],
)
def test_toml_that_python_cannot_hold_is_refused_by_name(text, tmp_path):
    with pytest.raises(ConfigError, match=r"a\.toml"):
        read(tmp_path, text)
