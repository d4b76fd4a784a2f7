"""The authority that most guides to Kafka's TLS have their readers make."""

import ssl
import subprocess
from contextlib import suppress

from fairstars import Settings
from fairstars.kafka.connection import connection


def test_an_authority_from_plain_openssl_req_is_trusted(tmp_path, monkeypatch):
    def as_from_python_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    (tmp_path / "names").write_text("subjectAltName=DNS:broker.test")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=authority -keyout ca.key -out ca.pem",
        "req -newkey rsa:2048 -nodes -subj /CN=broker -keyout broker.key -out broker.csr",
        "x509 -req -in broker.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out b.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)

    ours = connection(Settings(kafka_security="SSL", kafka_ca_file=str(tmp_path / "ca.pem")))
    theirs = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    theirs.load_cert_chain(tmp_path / "b.pem", tmp_path / "broker.key")
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = ours["ssl_context"].wrap_bio(down, up, server_hostname="broker.test")
    for side in [client, theirs.wrap_bio(up, down, server_side=True)] * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    assert client.getpeercert()["subject"] == ((("commonName", "broker"),),)
