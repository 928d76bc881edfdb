import pytest

from lab.clusters.gloo import Gloo


@pytest.fixture(scope="session")
def gloo():
    with Gloo() as server:
        yield server
