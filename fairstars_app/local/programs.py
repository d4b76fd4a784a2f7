"""Find Java, Kafka's jars and a Redis server: on PATH where suitable, else by download."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import click

from fairstars.errors import FairstarsError
from fairstars_app.local.downloads import cached, from_conda_forge

KAFKA_VERSION = "4.1.1"

_JAVA = "openjdk=21"
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


@functools.cache
def redis_server() -> str:
    return (
        _on_path("valkey-server", r"v=(\d+)", 7)
        or _on_path("redis-server", r"v=(\d+)", 7)
        or str(from_conda_forge("valkey", "valkey-server>=8") / "bin/valkey-server")
    )


@functools.cache
def java() -> str:
    return _on_path("java", r"(?m)^(?:openjdk|java) (\d+)", 17) or str(
        from_conda_forge("java", _JAVA) / "lib/jvm/bin/java"
    )


def kafka_jars() -> Path:
    """The folder that holds Apache Kafka's jars."""
    return cached(f"kafka-{KAFKA_VERSION}", _fetch_kafka)


def _fetch_kafka(folder: Path) -> None:
    maven, environment = _on_path("mvn", r"Apache Maven (\d+\.\d)", 3.8), dict(os.environ)
    if not maven:
        prefix = from_conda_forge("maven", "maven>=3.9,<4", _JAVA)
        maven = str(prefix / "bin/mvn")
        # The Java that runs Kafka, since the system's own trusts the system's certificates.
        environment.pop("JAVA_HOME", None)
        environment["PATH"] = f"{Path(java()).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    click.echo(f"Downloading Kafka {KAFKA_VERSION} with Maven (first start only)...", err=True)
    shutil.copy(Path(__file__).with_name("pom.xml"), folder)
    options = [f"-Dkafka={KAFKA_VERSION}", "-DincludeScope=runtime", "-DoutputDirectory=."]
    run = subprocess.run(
        [maven, "--batch-mode", "--quiet", _COPY_JARS, *options],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        output = run.stdout + run.stderr
        cause = next((line for line in output.splitlines() if "[ERROR]" in line), output)
        raise FairstarsError(
            f"could not download Kafka with Maven: {cause.strip()}\n"
            "Check the network and try again. Maven reads mirrors from ~/.m2/settings.xml."
        )


def _on_path(name: str, version_pattern: str, oldest: float) -> str | None:
    if not (path := shutil.which(name)):
        return None
    run = subprocess.run([path, "--version"], capture_output=True, text=True)
    version = re.search(version_pattern, run.stdout)
    return path if version and float(version[1]) >= oldest else None
