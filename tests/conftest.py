import pytest

import reportgen
from tests import small


@pytest.fixture(scope="session", autouse=True)
def private_task_cache(tmp_path_factory):
    """Keeps the tests away from the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_CACHE_DIR", str(tmp_path_factory.mktemp("task-cache")))
        yield


@pytest.fixture(scope="session")
def small_experiment():
    """A record with every section of an experiment. Copy it before changing it."""
    return reportgen.build(small.EXPERIMENT)


@pytest.fixture(scope="session")
def awkward_review():
    """A record with every section of a review, and names meant to break a page."""
    rows, target = small.awkward_rows()
    return reportgen.review(None, rows, target, config=small.QUICK_REVIEW)
