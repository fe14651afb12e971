import pytest

pytest.register_assert_rewrite(
    *(f"tests.display.{name}" for name in ("pages", "reading", "trials"))
)

from tests.display import studies  # noqa: E402
from tests.display.pages import Report  # noqa: E402


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """Gives any report of `studies.REPORTS` by name, and builds it on first use."""
    root, built = tmp_path_factory.mktemp("display"), {}

    def report(name):
        if name not in built:
            for other in set(studies.COMPARED.get(name, ())) - {name}:
                report(other)
            studies.build(name, root)
            built[name] = Report(root / name)
        return built[name]

    return report


@pytest.fixture
def report(reports, report_name):
    return reports(report_name)


@pytest.fixture
def record(report):
    return report.record


@pytest.fixture
def study(record):
    return record.study


def _claimed_blocks(request, report):
    return request.function.claim.blocks(report)


def _claimed_block(request, report):
    (block,) = _claimed_blocks(request, report)
    return block


table = pytest.fixture(_claimed_block, name="table")
figure = pytest.fixture(_claimed_block, name="figure")
csv = pytest.fixture(_claimed_block, name="csv")
tables = pytest.fixture(_claimed_blocks, name="tables")
figures = pytest.fixture(_claimed_blocks, name="figures")
