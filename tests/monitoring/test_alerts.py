"""The alert rules are valid, fire when they should, and watch metrics that exist."""

import re
import subprocess
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

import streams.metrics  # noqa: F401

RULES = Path(__file__).parents[2] / "monitoring/alerts.yml"
CASES = Path(__file__).with_name("alert_cases.yml")


@pytest.mark.promtool
@pytest.mark.parametrize(
    ("verb", "file"), [("check", RULES), ("test", CASES)], ids=["check", "test"]
)
def test_promtool_accepts_the_rules(verb, file):
    done = subprocess.run(["promtool", verb, "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SUCCESS" in done.stdout


def test_every_alert_has_a_case_in_which_it_fires():
    alerts = re.findall(r"- alert: (\w+)", RULES.read_text())
    assert alerts
    assert set(alerts) == set(re.findall(r'alertname="(\w+)"', CASES.read_text()))


def test_no_rule_watches_a_metric_that_a_worker_lacks():
    named = set(re.findall(r"\bfairstars_\w+", RULES.read_text()))
    assert named
    assert named <= {sample.name for family in REGISTRY.collect() for sample in family.samples}
