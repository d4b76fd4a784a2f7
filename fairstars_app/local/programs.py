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
_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"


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
    shutil.copy(Path(__file__).with_name("pom.xml"), folder)
    options = [f"-Dkafka={KAFKA_VERSION}", "-DincludeScope=runtime"]
    from_maven_central(f"Kafka {KAFKA_VERSION}", folder, "copy-dependencies", *options)


def from_maven_central(name: str, folder: Path, goal: str, *options: str) -> None:
    """Download into `folder` with a goal of Maven's dependency plugin."""
    maven, environment = _on_path("mvn", r"Apache Maven (\d+\.\d)", 3.8), dict(os.environ)
    if not maven:
        maven = str(from_conda_forge("maven", "maven>=3.9,<4", _JAVA) / "bin/mvn")
        # Prefer the system's Java, where there is one: it trusts the system's certificates.
        environment["JAVA_HOME"] = str(Path(java()).resolve().parents[1])
    click.echo(f"Downloading {name} with Maven (first start only)...", err=True)
    run = subprocess.run(
        [maven, "--batch-mode", "--quiet", f"{_PLUGIN}:{goal}", "-DoutputDirectory=.", *options],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        output = run.stdout + run.stderr
        cause = next((line for line in output.splitlines() if "[ERROR]" in line), output)
        raise FairstarsError(
            f"could not download {name} with Maven: {cause.strip()}\n"
            "Check the network and try again. Maven reads mirrors from ~/.m2/settings.xml."
        )


def _on_path(name: str, version_pattern: str, oldest: float) -> str | None:
    if not (path := shutil.which(name)):
        return None
    run = subprocess.run([path, "--version"], capture_output=True, text=True)
    version = re.search(version_pattern, run.stdout)
    return path if version and float(version[1]) >= oldest else None
