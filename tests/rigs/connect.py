"""PostgreSQL, and Kafka Connect with Debezium's connector for it."""

import os
import shutil
import subprocess
from pathlib import Path

from fairstars_app.local.downloads import cached, from_conda_forge
from fairstars_app.local.programs import KAFKA_VERSION, from_maven_central, java
from fairstars_app.local.server import Server

DEBEZIUM = "3.7.1.Final"

_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>fairstars</groupId><artifactId>connect</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>connect-runtime</artifactId>
<version>{KAFKA_VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
<version>1.7.36</version></dependency>
</dependencies></project>"""


def connect_jars():
    def fetch(folder):
        (folder / "pom.xml").write_text(_POM)
        from_maven_central("Kafka Connect", folder, "copy-dependencies", "-DincludeScope=runtime")

    return cached(f"connect-{KAFKA_VERSION}", fetch)


def debezium_plugin():
    def fetch(folder):
        artifact = f"io.debezium:debezium-connector-postgres:{DEBEZIUM}:tar.gz:plugin"
        from_maven_central("Debezium", folder, "copy", f"-Dartifact={artifact}")
        [archive] = folder.glob("*.tar.gz")
        shutil.unpack_archive(archive, folder)
        archive.unlink()

    return cached(f"debezium-{DEBEZIUM}", fetch)


class Connect(Server):
    """Standalone. `config` holds its own properties, and its folder a connector.properties."""

    name = "Connect"

    def _prepare(self):
        properties = self.config | {
            "listeners": f"http://{self.address}",
            "offset.storage.file.filename": "offsets",
            "plugin.path": debezium_plugin(),
            "plugin.discovery": "service_load",
        }
        lines = "".join(f"{name}={value}\n" for name, value in properties.items())
        (self.folder / "worker.properties").write_text(lines)
        jvm = [java(), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", str(connect_jars() / "*")]
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        return [*jvm, main, "worker.properties", "connector.properties"]

    def _is_ready(self, log):
        return "Kafka Connect started" in log


class Postgres(Server):
    """Its folder must be one that the account `nobody` can reach: PostgreSQL refuses root."""

    name = "PostgreSQL"

    def sql(self, script, database="postgres"):
        """The rows that a script prints."""
        login = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", "-d", database]
        psql = [_programs() / "psql", *login, "-qAtX", "-v", "ON_ERROR_STOP=1"]
        printed = subprocess.check_output(psql, input=script, text=True)
        return [line.split("|") for line in printed.splitlines()]

    def _prepare(self):
        data, account = self.folder / "data", []
        data.mkdir(mode=0o700)
        if os.geteuid() == 0:
            shutil.chown(data, "nobody")
            account = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        initdb = [_programs() / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "-N"]
        subprocess.run([*account, *initdb], check=True, cwd=self.folder, stdout=subprocess.DEVNULL)
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [*account, _programs() / "postgres", "-D", data, *listen, "--wal_level=logical"]

    def _is_ready(self, log):
        return "ready to accept connections" in log


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return debian[-1].parent if debian else from_conda_forge("postgresql", "postgresql") / "bin"
