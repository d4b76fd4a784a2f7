"""The page, in real Chromium, while the system behind it changes and fails."""

import os
import signal
from contextlib import ExitStack
from dataclasses import replace

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from redis import Redis

from fairstars import Client
from fairstars_app.cli import main
from tests.rigs.reviews import produce
from tests.rigs.worker import Worker
from tests.web.browsing import banner, button, card, cells, ids_in, stat, visit
from tests.web.rig import named, serving

pytestmark = pytest.mark.browser


class Running:
    """A server for all of these tests, and a worker that any of them may stop."""

    def __init__(self, settings, stack):
        self.settings, self._stack, self._worker = settings, stack, None
        self.http = stack.enter_context(serving(settings))
        self.client = stack.enter_context(Client(settings))

    def worker(self):
        if not self._worker or self._worker.process.poll() is not None:
            self._worker = self._stack.enter_context(Worker(self.settings)).ready()
        return self._worker

    def settle(self, *events):
        self.worker()
        self.client.publish_many(events)
        self.client.wait_until_settled(120)


@pytest.fixture(scope="module")
def system(servers):
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr("fairstars_app.web.live.LOOK_SECONDS", 0.2)
        patch.setattr("fairstars_app.web.status.KEPT_SECONDS", 1)
        yield Running(replace(named(servers, "changes"), session_seconds=120), stack)


@pytest.fixture(autouse=True)
def quick_timers(page):
    page.add_init_script("{ const later = setTimeout; setTimeout = (f, ms) => later(f, ms / 4); }")


def review(id, business, user, stars=5, text="Wonderful food and friendly staff."):
    return {"review_id": id, "business_id": business, "user_id": user, "stars": stars, "text": text}


def test_an_empty_system_says_what_to_do(page, settings):
    with serving(settings) as http:
        visit(page, http)
        expect(banner(page).get_by_role("listitem")).to_contain_text(["fairstars worker"])
        assert banner(page).get_by_role("listitem").count() == 1
        expect(card(page, "Businesses")).to_contain_text("No business has a rating")
        visit(page, http, "business", id="nobody")
        expect(page.locator("main")).to_contain_text("No live review has this business id")


def test_open_pages_follow_an_edit_and_a_delete(page, system):
    system.settle(*(review(f"cafe{n}", "cafe", f"ann{n}") for n in range(7)))
    visit(page, system.http, "business", id="cafe")
    reviews = card(page, "Most helpful reviews")
    button(reviews, "Next").click()
    expect(reviews.get_by_role("status")).to_have_text("6\N{EN DASH}7")
    reviews.get_by_role("link").first.focus()
    system.settle(review("cafe0", "cafe", "ann0", 2), {"review_id": "cafe1", "deleted": True})
    expect(stat(page, "Raw mean")).to_have_text("4.50")
    expect(card(page, "From raw to adjusted")).to_contain_text("6 reviews")
    expect(card(page, "Stars given").get_by_role("listitem").first).to_have_text("5 ★5")
    expect(card(page, "Month by month").locator("td").nth(2)).to_have_text("6")
    expect(reviews.get_by_role("status")).to_have_text("6\N{EN DASH}6")
    expect(reviews.get_by_role("link")).to_be_focused()

    visit(page, system.http, "reviewer", id="ann0")
    assert cells(card(page, "Reviews"))[0][2] == "2 ★"
    system.settle(review("cafe0", "cafe", "ann0", 3))
    expect(card(page, "Reviews")).to_contain_text("3 ★")
    system.settle({"review_id": "cafe0", "deleted": True})
    expect(page.locator("main")).to_contain_text("No live review has this reviewer id")
    expect(card(page, "Reviews")).to_have_count(0)


def test_a_new_text_shows_though_no_figure_moves_and_its_line_breaks_are_lines(page, system):
    system.settle(review("pub", "pub", "bob", text="좋아요"))
    visit(page, system.http, "business", id="pub")
    text = page.locator(".reviews .written")
    expect(text).to_have_text("좋아요")
    system.settle(
        review("pub", "pub", "bob", text="맛<br /><BR>&quot;술&quot; &amp;lt; &lt;br&gt;")
    )
    expect(text).to_contain_text("맛")
    assert text.inner_text() == '맛\n\n"술" &lt; <br>'


def test_the_feed_shows_earlier_reviews_after_an_erasure(page, system):
    system.settle(*(review(f"kept{n}", "bar", "kept") for n in range(7)))
    system.settle(*(review(f"gone{n}", "bar", "gone") for n in range(90)))
    visit(page, system.http)
    authors = card(page, "Just scored").locator("small")
    expect(authors).to_have_text(["gone"] * 7)
    assert not CliRunner().invoke(main, ["erase", "gone"], env=system.settings.to_env()).exit_code
    expect(authors).to_have_text(["kept"] * 7)
    expect(banner(page)).to_contain_text("Kafka still holds the text of 1 erased person")


@pytest.mark.parametrize("hold", ["hover", "focus", "pause"])
def test_holding_the_feed_holds_only_its_rows(page, system, hold):
    system.settle(review(f"before-{hold}", f"before-{hold}", "cat"))
    visit(page, system.http)
    # A banner that came late would move the rows from under the pointer.
    page.locator("#status").evaluate("status => status.style.display = 'none'")
    feed = card(page, "Just scored")
    newest = ids_in(feed).first
    expect(newest).to_have_text(f"before-{hold}")
    button(feed, "Pause").click() if hold == "pause" else getattr(newest, hold)()
    os.kill(pid := system.worker().process.pid, signal.SIGSTOP)
    try:
        system.client.publish_many(review(f"{hold}{n}", f"after-{hold}", None) for n in range(300))
        expect(stat(page, "Waiting (lag)")).to_have_text("300")
    finally:
        os.kill(pid, signal.SIGCONT)
    expect(stat(page, "Waiting (lag)")).to_have_text("0")
    page.route("**/api/live*", lambda route: route.fulfill(status=503, json={"detail": "down"}))
    expect(feed.get_by_role("alert")).to_have_text("Down")
    expect(newest).to_have_text(f"before-{hold}")
    page.unroute("**/api/live*")
    button(feed, "Resume").click() if hold == "pause" else page.locator("h1").click()
    expect(newest).to_have_text(f"after-{hold}")


def test_the_banner_names_dead_letters_a_stopped_worker_and_lost_data(page, system):
    system.settle(review("inn", "inn", "dan"))
    visit(page, system.http)
    produce(system.settings, [b"not a review"] * 500)
    expect(banner(page)).to_contain_text("Workers have refused 500 events")
    expect(banner(page).get_by_role("heading")).to_have_text("Something needs a look")
    system.worker().stop()
    expect(banner(page)).to_contain_text("No worker is running, so new reviews are not scored")
    expect(banner(page).get_by_role("heading")).to_have_text("Something needs fixing now")

    with Redis.from_url(system.settings.redis_url) as redis:
        ours = f"{system.settings.redis_prefix}:*"
        redis.unlink(*redis.keys(ours))
        expect(banner(page)).to_contain_text("Redis has lost")
        expect(card(page, "Businesses")).to_contain_text("No business has a rating")
        expect(page.get_by_text("Send reviews with")).to_be_hidden()
        assert not redis.keys(ours)
