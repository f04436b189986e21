import pytest

from tests.helpers import ROOT, require
from tests.released.installs import RELEASE, Build, is_in_history


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    require(is_in_history(RELEASE), f"the commit {RELEASE}, which a shallow clone lacks")
    return Build.of_revision(RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def today(tmp_path_factory):
    return Build(ROOT, tmp_path_factory.mktemp("today"))
