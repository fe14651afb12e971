from click.testing import CliRunner

from reportgen.cli import main


def run(*words, code=0):
    """What a command prints, on one line."""
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())
