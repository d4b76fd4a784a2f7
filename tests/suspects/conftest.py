from dataclasses import replace

import pytest

from fairstars import Client
from tests.rigs.site import Site


@pytest.fixture
def site(settings):
    with Client(settings) as client:
        yield Site(client)


@pytest.fixture
def cluster_site(settings, cluster_url):
    with Client(replace(settings, redis_url=cluster_url)) as client:
        yield Site(client)
