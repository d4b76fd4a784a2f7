import pytest

from tests.rigs.certificates import Certificates


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))
