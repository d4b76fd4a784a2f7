"""No control character in a user's text reaches a terminal, and JSON keeps its meaning."""

import json
import logging
import re
import subprocess
import sys

import msgspec
import pytest
from click.testing import CliRunner
from kafka import KafkaProducer

from fairstars import Review
from fairstars.kafka.connection import connection
from fairstars.kafka.topics import ensure_topics
from fairstars.moderation import Decision
from fairstars.terminal import printable_json
from fairstars_app.cli import main
from fairstars_app.hide_commands import hide_command
from streams.logs import _Formatter
from tests.rigs.reviews import starter
from tests.rigs.worker import fairstars

# Colour by ESC and by CSI, a title by OSC, DEL, and characters whose bytes only resemble C1.
AWKWARD = "a\x1b[31m\x9b31m\x9d0;title\x9c\\\x7f £ ě 🍜"
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def shown(*arguments):
    # Without `color`, click would strip some escapes, as it does for all but a terminal.
    result = CliRunner().invoke(main, list(map(str, arguments)), color=True, catch_exceptions=False)
    assert not CONTROL.search(result.output), result.output
    return result


@pytest.fixture
def file(tmp_path):
    review = dict.fromkeys(("review_id", "business_id", "user_id", "text"), AWKWARD) | {"stars": 4}
    (tmp_path / "reviews.jsonl").write_text(json.dumps(review))
    return tmp_path / "reviews.jsonl"


def test_json_keeps_every_character():
    every = "".join(chr(n) for n in range(sys.maxunicode + 1) if not 0xD800 <= n <= 0xDFFF)
    for text in (every, "\x7f", "\\\x80", "\\u009b"):
        encoded = printable_json(msgspec.json.encode({text: text}))
        assert json.loads(encoded) == {text: text}
        assert not CONTROL.search(encoded.decode())


def test_json_lines_and_tables(file):
    assert json.loads(shown("score", file).stdout)["review_id"] == AWKWARD
    assert json.loads(shown("ratings", file, "--json").stdout)["business_id"] == AWKWARD
    assert r"\x9b31m" in shown("ratings", file).stdout


def test_errors(tmp_path):
    assert r"\x9b31m" in shown("score", tmp_path / AWKWARD).stderr
    assert r"\x9b31m" in shown("down", AWKWARD).stderr


def test_tail(settings):
    ensure_topics(settings)
    [scored] = starter().score([Review(AWKWARD, "b", 4.0)])
    producer = KafkaProducer(**connection(settings))
    for value in (msgspec.json.encode(scored), None):
        producer.send(settings.scored_topic, value, AWKWARD.encode()).get(30)
    producer.close()
    printed = fairstars(settings, "tail", "--from-start", "--limit", 2).stdout
    assert not CONTROL.search(printed)
    assert [json.loads(line)["review_id"] for line in printed.splitlines()] == [AWKWARD] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_named(tmp_path):
    command = [sys.executable, "-m", "fairstars_app", "down", "--dir", tmp_path]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode
    assert done.stderr.startswith("Error: No space left on device")


def test_notes_on_a_file(file):
    named = file.rename(file.with_name(f"{AWKWARD}.jsonl"))
    assert r"\x9b31m" in shown("score", named).stderr


def test_an_explanation():
    assert r"\u007f" in shown("explain", "Very\x7fgood, not\x9bbad", "--json").stdout


def test_plain_logs():
    record = logging.makeLogRecord({"msg": AWKWARD, "levelname": "INFO", "cause": AWKWARD})
    assert _Formatter(plain=True).format(record).count(r"\x1b[31m\x9b31m") == 2


def test_no_command_is_offered_for_an_id_that_a_shell_would_cut_short():
    assert hide_command(Decision("hide", user_id="ann\0x")).startswith("# No shell can pass")
