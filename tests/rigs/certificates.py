"""A private certificate authority, with one server and one client certificate."""

from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization


class Certificates:
    """Paths of PEM files. The server's is for 127.0.0.1, and holds its key too."""

    def __init__(self, folder: Path) -> None:
        def write(name: str, content: bytes) -> str:
            (folder / name).write_bytes(content)
            return str(folder / name)

        authority = trustme.CA()
        server = authority.issue_cert("127.0.0.1")
        client = authority.issue_cert("client.test", common_name="certified")
        self.authority = write("authority.pem", authority.cert_pem.bytes())
        self.server = write("server.pem", _pkcs8(server) + server.cert_chain_pems[0].bytes())
        self.client = write("client.pem", client.cert_chain_pems[0].bytes())
        self.client_key = write("client.key", _pkcs8(client))


def _pkcs8(certificate: trustme.LeafCert) -> bytes:
    # The only form of key that Kafka reads.
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
