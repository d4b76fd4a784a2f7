"""A worker and the client on Redis with TLS, ACL users, Sentinel and Cluster."""

import json
from dataclasses import replace
from tempfile import TemporaryDirectory

import pytest
from redis import Redis

from fairstars import Client, FairstarsError, Unavailable
from fairstars.store.connection import connect
from fairstars_app.local import RedisServer, free_port
from tests.rigs.redis_cluster import redis_cluster, replica_of
from tests.rigs.reviews import assert_exact, history, produce, reviews
from tests.rigs.sentinel import PASSWORD, SENTINEL_PASSWORD, watched_redis
from tests.rigs.terse_redis import terse_redis
from tests.rigs.worker import Worker, eventually, fairstars

# The rules in docs/connecting.md.
WORKER_RIGHTS = "+@read +@write +@scripting +@connection -@dangerous +info +time +cluster|slots"
READER_RIGHTS = "+@read +@connection -@dangerous +cluster|slots"
# What an application that shares its URL may have put there.
FOREIGN_OPTIONS = (
    "protocol=3&decode_responses=True&decode%5Fresponses=1&legacy_responses=False&encoding=utf-16"
    "&encoding_errors=ignore&retry=3&retry_on_timeout=True&retry_on_error=ConnectionError"
    "&cluster_error_retry_attempts=3"
)


def secured(tls):
    """A server's settings for a TLS port that asks for a client certificate, and two users."""
    return {
        "tls-cert-file": tls.server,
        "tls-key-file": tls.server,
        "tls-ca-cert-file": tls.authority,
        "user worker": f"on >w/s3cret ~test-* {WORKER_RIGHTS}",
        "user reader": f"on >r-s3cret ~test-* {READER_RIGHTS}",
    }


def tls_query(tls):
    return f"ssl_ca_certs={tls.authority}&ssl_certfile={tls.client}&ssl_keyfile={tls.client_key}"


@pytest.fixture(scope="module")
def server(tmp_path_factory, tls):
    config = secured(tls) | {"tls-port": str(free_port()), "user default": "off"}
    with RedisServer(tmp_path_factory.mktemp("redis"), config=config) as running:
        yield running


def assert_works(settings, url):
    """Run a worker as `worker`, and read its ratings as `reader`."""
    settings, events = replace(settings, redis_url=url.format("worker:w%2Fs3cret")), history(300)
    produce(settings, events)
    with Worker(settings) as worker:
        assert_exact(settings, events)
        fairstars(settings, "status")
        fairstars(settings, "audit")
        assert worker.stop() == 0
    assert "s3cret" not in worker.log
    with Client(replace(settings, redis_url=url.format("reader:r-s3cret"))) as client:
        [best] = client.top(1)
        assert client.rating(best.business_id) == best
        assert client.why(best.business_id).rating == best


def test_mutual_tls_with_the_least_rights(settings, server, tls):
    query = f"{tls_query(tls)}&{FOREIGN_OPTIONS}"
    assert_works(settings, f"rediss://{{}}@127.0.0.1:{server.config['tls-port']}?{query}")


def test_a_cluster_with_tls_and_the_least_rights(settings, tmp_path, tls):
    with redis_cluster(tmp_path, secured(tls), tls=True) as nodes:
        port = nodes[0].config["tls-port"]
        assert_works(settings, f"rediss+cluster://{{}}@127.0.0.1:{port}?{tls_query(tls)}")
        assert all(Redis.from_url(node.url).dbsize() > 10 for node in nodes)
        wrong = f"rediss+cluster://worker:wrong@127.0.0.1:{port}?{tls_query(tls)}"
        assert "refused these credentials" in refusal(settings, wrong)


def test_two_workers_outlive_the_cluster_node_in_their_url(settings, tmp_path):
    events, config = history(500), {"cluster-node-timeout": "2000", "repl-diskless-sync-delay": "0"}
    with redis_cluster(tmp_path, config) as nodes, replica_of(nodes, tmp_path / "new") as standby:
        doomed, other = (
            replace(settings, redis_url=f"redis+cluster://{node.address}") for node in nodes[:2]
        )
        with Worker(doomed) as first, Worker(doomed) as second:
            first.ready()
            second.ready()
            produce(settings, events[:400])
            assert_exact(other, events[:400])
            nodes[0].kill()
            produce(settings, events[400:])
            eventually(lambda: standby.info("replication")["role"] == "master")
            for client in (standby, *(Redis.from_url(node.url) for node in nodes[1:])):
                eventually(lambda c=client: c.cluster("INFO")["cluster_slots_ok"] == "16384")
            assert_exact(other, events)


def test_a_failover_that_loses_writes(settings, tmp_path):
    events = history(600)
    with watched_redis(tmp_path) as (primary, replica, sentinel):
        hosts = f"127.0.0.1:{free_port()},{sentinel.address}"
        url = f"redis+sentinel://:{PASSWORD}@{hosts}/ratings/0?sentinel_password="
        settings = replace(settings, redis_url=url + SENTINEL_PASSWORD)
        assert "sentinel_password" in refusal(settings, url + "wrong-s3cret")
        with Worker(settings) as worker:
            produce(settings, events[:300])
            assert_exact(settings, events[:300])

            # Cut the replica off, so that what comes next dies with the primary.
            standby = Redis("127.0.0.1", replica.port, password=PASSWORD)
            standby.config_set("masterauth", "cut-off")
            standby.client_kill_filter(_type="master")
            produce(settings, events[300:600])
            assert_exact(settings, events[:600])
            primary.kill()
            produce(settings, events[600:])

            eventually(lambda: standby.info("replication")["role"] == "master")
            worker.wait_for("Redis has lost writes; replaying them")
            assert_exact(settings, events)
        assert "s3cret" not in worker.log


def test_no_option_in_any_url_changes_replies_or_retries(settings, cluster_url, tmp_path):
    key, options = f"{settings.redis_prefix}:é", f"{FOREIGN_OPTIONS}&client_name=kept"
    with (
        watched_redis(tmp_path) as (_, _, sentinel),
        TemporaryDirectory() as short,  # A socket's path has at most about 100 bytes.
        RedisServer(short, config={"unixsocket": "socket"}),
    ):
        for url in (
            f"{settings.redis_url}?",
            f"unix://{short}/socket?",
            f"{cluster_url}?",
            f"redis+sentinel://:{PASSWORD}@{sentinel.address}/ratings/0"
            f"?sentinel_password={SENTINEL_PASSWORD}&",
        ):
            with connect(replace(settings, redis_url=url + options)) as redis:
                redis.zadd(key, {"é": 1})
                assert redis.zrange(key, 0, 0, withscores=True) == [("é".encode(), 1)]
                assert redis.eval("redis.setresp(3); return {double=1.5}", 1, key) == b"1.5"
                assert redis.client_getname() == "kept"
                node = redis.get_default_node().redis_connection if "+cluster" in url else redis
                assert node.connection_pool.get_connection().retry.get_retries() == 0


def test_a_server_whose_info_has_no_run_id_and_no_memory(settings, tmp_path):
    events = history(100)
    with terse_redis(tmp_path) as relay:
        settings = replace(settings, redis_url=relay.url)
        produce(settings, events)
        with Worker(settings) as worker:
            assert_exact(settings, events)
            lines = fairstars(settings, "status", "--json").stdout.splitlines()
            assert worker.stop() == 0
    found = {check["name"]: check for check in map(json.loads, lines)}
    for name, level in {"persistence": "warning", "eviction": "warning", "memory": "ok"}.items():
        assert found[name]["detail"].startswith("not reported")
        assert found[name]["level"] == level
    assert found["ratings"]["level"] == "ok"


def refusal(settings, url):
    with (
        pytest.raises(FairstarsError) as raised,
        Client(replace(settings, redis_url=url)) as client,
    ):
        client.rating("b0")
    assert "s3cret" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("redis://worker:wrong-s3cret@{plain}", "refused these credentials"),
        ("redis://{plain}", "refused these credentials"),
        ("rediss://reader:r-s3cret@{secure}", "ssl_ca_certs"),
        ("redis://reader:r-s3cret@{plain}?no_such=s3cret", "FAIRSTARS_REDIS_URL"),
        ("redis://reader:s3cret/x@{plain}", "FAIRSTARS_REDIS_URL"),
        ("redis://reader:s3cret?x@{plain}", "FAIRSTARS_REDIS_URL"),
        ("redis+other://reader:s3cret@{plain}", "FAIRSTARS_REDIS_URL"),
        ("redis+cluster://reader:r-s3cret@{plain}", "redis://"),
        ("reader:s3cret@{plain}", "FAIRSTARS_REDIS_URL"),
    ],
)
def test_each_mistake_is_named_and_no_password_is_shown(settings, server, url, named):
    secure = f"127.0.0.1:{server.config['tls-port']}"
    assert named in refusal(settings, url.format(plain=server.address, secure=secure))


def test_a_plain_url_for_a_cluster_is_named_and_not_waited_out(settings, cluster_url):
    plain = replace(settings, redis_url=cluster_url.replace("+cluster", ""))
    with (
        pytest.raises(FairstarsError, match=r"redis\+cluster://") as raised,
        Client(plain) as client,
    ):
        client.ratings(range(50))
    assert not isinstance(raised.value, Unavailable)


def test_a_worker_that_may_not_write_says_so_and_exits(settings, server):
    settings = replace(settings, redis_url=f"redis://reader:r-s3cret@{server.address}")
    produce(settings, reviews(1))
    done = fairstars(settings, "worker", check=False)
    assert done.returncode == 1
    assert "no permissions" in done.stderr
    assert "s3cret" not in done.stderr
    assert "Traceback" not in done.stderr
