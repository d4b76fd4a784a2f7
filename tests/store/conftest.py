import pytest

from fairstars import Client
from fairstars.store.database import Database
from fairstars.store.writing.writer import Writer
from tests.rigs.store import SETTINGS


@pytest.fixture
def writer(anywhere):
    return Writer(Database(anywhere), SETTINGS)


@pytest.fixture
def client(anywhere):
    with Client(anywhere) as client:
        yield client
