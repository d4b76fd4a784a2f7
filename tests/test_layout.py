"""Imports run one way, as docs/architecture.md says."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "fairstars": set(),
    "streams": {"fairstars"},
    "offline": {"fairstars"},
    "fairstars_app": {"fairstars", "streams", "offline"},
}
OURS = {*MAY_IMPORT, "benchmarks", "schemas", "tests"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    found = {name for path in (ROOT / package).rglob("*.py") for name in imported_by(path)}
    assert found & OURS - {package} == MAY_IMPORT[package]


@pytest.mark.parametrize(
    ("part", "may_import"),
    [
        ("metrics.py", set()),
        ("retry.py", {"metrics"}),
        ("kafka", {"retry"}),
        ("pipeline", {"kafka", "metrics", "retry"}),
        ("worker", {"kafka", "pipeline", "logs", "metrics", "retry"}),
        ("operations", {"kafka", "pipeline", "logs", "metrics", "retry"}),
    ],
)
def test_the_worker_and_the_operators_commands_stand_apart(part, may_import):
    place = ROOT / "streams" / part
    code = "".join(path.read_text() for path in (place.glob("*.py") if place.is_dir() else [place]))
    assert set(re.findall(r"from streams(?:\.| import )(\w+)", code)) - {part} <= may_import


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (
            "fairstars.async_client, fairstars.kafka.publishing",
            {"numba", "numpy", "sklearn", "faust"},
        ),
        ("fairstars_app.cli", {"numpy", "redis", "kafka", "faust"}),
        ("streams.worker.main", {"sklearn", "nltk", "offline"}),
    ],
)
def test_nothing_heavier_is_loaded_than_the_job_needs(modules, unwanted):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert unwanted.isdisjoint(loaded)
