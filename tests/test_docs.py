"""The docs' examples run, their commands parse, and their links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from fairstars import Client
from fairstars_app.cli import main
from fairstars_app.local import free_port
from tests.rigs.worker import Worker, environment, eventually, fairstars

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLE = ROOT / "fairstars_app/demo/sample.jsonl"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@each_page
def test_every_command_has_the_options_that_a_page_gives_it(page):
    for line in re.findall(r"(?:^ *|`|\$\()fairstars ([a-z][^`\n#|>)]*)", page.read_text(), re.M):
        command, words = main, shlex.split(line.rstrip("\\"))
        while isinstance(command, click.Group) and words:
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for p in command.params for name in p.opts + p.secondary_opts)}
        assert set(re.findall(r"--[\w-]+", " ".join(words))) <= known, line


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.outside_clients
def test_the_examples_run_in_order_against_a_live_system(settings, tmp_path):
    port = free_port()
    here = {
        "localhost:9092": settings.kafka,
        "-t reviews": f"-t {settings.topic}",
        "redis-cli ": f"redis-cli -u {settings.redis_url} ",
        "'fairstars:": f"'{settings.redis_prefix}:",
        "curl ": "curl --fail --silent ",
        "localhost:8000": f"127.0.0.1:{port}",
    }
    env = environment(settings)
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    rows = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    table = ["id,product_id,user_id,rating,body"] + [
        f"{r['review_id']},{r['business_id']},{r.get('user_id') or ''},{r['stars']},Very good."
        for r in rows
    ]
    (tmp_path / "reviews.csv").write_text("\n".join(table))
    # These start or install things, or need a trained model; other tests run them.
    elsewhere = re.compile(r"make |pip |fairstars (up|worker|serve|demo|train|rescore)")

    ran = 0
    with Worker(settings) as worker, Worker(settings, "--port", port, command="serve"):
        worker.ready()
        fairstars(settings, "publish", SAMPLE)
        health = ["curl", "--silent", f"127.0.0.1:{port}/health"]
        eventually(lambda: subprocess.run(health, capture_output=True).stdout)
        for name in (
            "events",
            "ratings",
            "queries",
            "files",
            "http",
            "operations",
            "moderation",
            "../README",
        ):
            for language, code in blocks(ROOT / f"docs/{name}.md"):
                if language not in ("python", "sh") or elsewhere.search(code):
                    continue
                for theirs, ours in here.items():
                    code = code.replace(theirs, ours)
                with Client(settings) as client:
                    client.wait_until_settled()
                command = [sys.executable] if language == "python" else ["bash", "-euo", "pipefail"]
                done = subprocess.run(
                    [*command, "-c", code], env=env, cwd=tmp_path, capture_output=True, timeout=120
                )
                assert done.returncode == 0, (code, done.stderr.decode())
                assert done.stdout.strip() or "-P" in code or "dead" in code, code
                ran += 1
    assert ran >= 14
