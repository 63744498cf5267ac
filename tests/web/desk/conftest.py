import pytest

from tests.support import businesses


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    server = businesses.start(tmp_path_factory.mktemp("businesses"))
    yield server
    server.stop()
