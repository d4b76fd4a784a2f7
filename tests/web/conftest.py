"""One filled store, and real Chromium, for these tests."""

import shutil
import socket
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from fairstars import Client, Settings
from tests.rigs.reviews import produce, reviews
from tests.rigs.worker import Worker
from tests.web.rig import AWKWARD, SURGE, named, serving


@pytest.fixture(scope="session")
def filled(servers):
    """Settings of a store that a real worker filled. Tests only read it."""
    settings = named(servers, "web")
    produce(settings, reviews(200, businesses=10) + AWKWARD + SURGE)
    with Worker(settings) as worker, Client(settings) as client:
        client.hide(business="gone", first_day="2025-01-01", last_day="2025-01-31", reason="spam")
        client.wait_until_settled(120)
        worker.stop()
    return settings


@pytest.fixture(scope="session")
def http(filled):
    with serving(filled) as http:
        yield http


@pytest.fixture(scope="session")
def dead_address():
    """A port that this process holds, and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def nothing_up(dead_address):
    return Settings(kafka=dead_address, redis_url=f"redis://:s3cret@{dead_address}/0")


@pytest.fixture
def kafka_down(filled, dead_address, monkeypatch):
    for module in ("raw_io", "topics"):
        monkeypatch.setattr(f"fairstars.kafka.{module}.CONNECT_TIMEOUT_MS", 200)
    return replace(filled, kafka=dead_address)


# Playwright holds this thread's event loop, so it must end before other modules' tests begin.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A tab that must end with no script error and no breach of the content policy."""
    faults = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note)
        yield page
    assert not faults
