"""Find Java, Kafka's jars and a Redis server: on PATH where suitable, else by download."""

import functools
import os
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import click

from fairstars.errors import FairstarsError
from fairstars_app.local.downloads import cache_folder, cached, from_conda_forge

KAFKA_VERSION = "4.1.1"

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
        _downloaded_java() / "lib/jvm/bin/java"
    )


def _downloaded_java() -> Path:
    return from_conda_forge("java", "openjdk=21", "maven>=3.9,<4")


def kafka_jars() -> Path:
    """The folder that holds Apache Kafka's jars."""
    return cached(f"kafka-{KAFKA_VERSION}", _fetch_kafka)


def _fetch_kafka(folder: Path) -> None:
    shutil.copy(Path(__file__).with_name("pom.xml"), folder)
    options = [f"-Dkafka={KAFKA_VERSION}", "-DincludeScope=runtime"]
    from_maven_central(f"Kafka {KAFKA_VERSION}", folder, "copy-dependencies", *options)


def from_maven_central(name: str, folder: Path, goal: str, *options: str) -> None:
    """Download into `folder` with a goal of Maven's dependency plugin."""
    maven, environment = _maven(folder)
    click.echo(f"Downloading {name} with Maven (first start only)...", err=True)
    # Maven's own default ignores HOME, and fails for an account with no home folder.
    places = [f"-Dmaven.repo.local={cache_folder() / 'maven-repository'}", "-DoutputDirectory=."]
    run = subprocess.run(
        [maven, "--batch-mode", "--quiet", f"{_PLUGIN}:{goal}", *places, *options],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        output = run.stdout + run.stderr
        cause = output[max(0, output.find("[ERROR]")) :].partition("-> [Help")[0]
        raise FairstarsError(
            f"could not download {name} with Maven: {cause.replace('[ERROR]', '').strip()}\n"
            "Check the network and try again. Maven reads mirrors from ~/.m2/settings.xml."
        )


def _maven(folder: Path) -> tuple[str, dict[str, str]]:
    """Maven, and the variables that it needs to run in `folder`."""
    if found := _on_path("mvn", r"Apache Maven (\d+\.\d)", 3.8):
        return found, {}
    prefix = _downloaded_java()
    environment = {"JAVA_HOME": str(prefix / "lib/jvm")}
    # This Java knows only public authorities. Behind a company's proxy it needs the system's.
    if authorities := ssl.get_default_verify_paths().cafile:
        convert = [prefix / "lib/jvm/bin/java", Path(__file__).with_name("TrustStore.java")]
        run = subprocess.run([*convert, authorities, folder / "trusted.jks"], capture_output=True)
        if run.returncode == 0:
            given = os.environ.get("MAVEN_OPTS", "")
            environment["MAVEN_OPTS"] = f"-Djavax.net.ssl.trustStore=trusted.jks {given}"
    return str(prefix / "bin/mvn"), environment


def _on_path(name: str, version_pattern: str, oldest: float) -> str | None:
    if not (path := shutil.which(name)):
        return None
    run = subprocess.run([path, "--version"], capture_output=True, text=True)
    version = re.search(version_pattern, run.stdout)
    return path if version and float(version[1]) >= oldest else None
