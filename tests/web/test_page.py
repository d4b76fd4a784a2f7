"""The page, in real Chromium."""

import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rigs.reviews import produce, reviews
from tests.web.rig import IDS, MARKUP, TEXT, answer, serving

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
ANY = re.compile(".")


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


def visit(page, http, path="", **query):
    page.goto(f"{http.base_url}/#/{path}?{urlencode(query)}")


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def stat(page, name):
    return page.locator(".stat", has=page.get_by_text(name, exact=True)).locator("dd")


def ids_in(region):
    return region.locator("td > a")


def assert_markup_is_inert(page):
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.ran") is None


def test_the_overview_shows_the_store_and_pages_through_it(page, http):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, http)
    expect(stat(page, "Reviews")).to_have_text("227")
    expect(stat(page, "Waiting (lag)")).to_have_text("0")
    expect(ids_in(card(page, "Just scored"))).to_have_count(7)
    expect(card(page, "How reviewers lean").get_by_role("img")).to_be_visible()

    businesses = card(page, "Businesses")
    top = [row["business_id"] for row in answer(http, "top", limit=16)]
    expect(ids_in(businesses)).to_have_text(top[:8])
    businesses.get_by_role("button", name="Next").click()
    expect(ids_in(businesses)).to_have_text(top[8:])
    page.get_by_role("button", name="Most generous").click()
    generous = [row["user_id"] for row in answer(http, "most-generous", limit=5)]
    expect(ids_in(card(page, "Reviewers"))).to_have_text(generous)
    assert_markup_is_inert(page)
    assert all(url.startswith(str(http.base_url)) for url in requests)


def test_awkward_ids_and_markup_are_only_text(page, http):
    visit(page, http)
    for id in IDS:
        page.get_by_label("Id to find").fill(id)
        page.keyboard.press("Enter")
        expect(page.locator(".kind")).to_have_text("Business")
        expect(page.locator(".reviews p")).to_have_text(TEXT)
        expect(page.locator(".reviews h3")).to_have_text(MARKUP)
        expect(page.locator(".reviews .last")).to_have_text("2024-03-05")
        expect(page.locator(".reviews small")).to_have_text("2 of 3 readers found it helpful")
        assert_markup_is_inert(page)
        page.locator(".reviews a").click()
        expect(ids_in(card(page, "Reviews"))).to_have_text([id, ANY, ANY])
        assert page.locator("h1").text_content() == id
        assert_markup_is_inert(page)


def test_a_business_page_explains_its_rating(page, http):
    rating = answer(http, "business", id="b1")
    visit(page, http, "business", id="b1")
    why = page.get_by_role("region", name="Why is my")
    expect(why).to_contain_text("Repeat reviews")
    effects = why.locator("td:last-child").all_text_contents()
    total = sum(float(effect.replace("\N{MINUS SIGN}", "-")) for effect in effects)
    assert rating["raw"] + total == pytest.approx(rating["adjusted"], abs=0.01)
    counts = answer(http, "business/stars", id="b1")
    bars = [f"{stars} ★{counts[stars - 1]}" for stars in (5, 4, 3, 2, 1)]
    expect(card(page, "Stars given").get_by_role("listitem")).to_have_text(bars)


def test_a_review_is_scored_by_keyboard_alone(page, http):
    visit(page, http)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Try a review")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.insert_text(TEXT)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    phrases = http.post("/api/score", json={"text": TEXT}).json()["phrases"]
    in_order = [phrase["text"] for phrase in sorted(phrases, key=lambda phrase: phrase["start"])]
    expect(page.locator("mark")).to_have_text(in_order)
    expect(page.locator(".marked")).to_have_text(TEXT)
    assert_markup_is_inert(page)


def test_every_page_fits_a_phone(page, http):
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    for path in ("", "business", "reviewer", "try"):
        visit(page, http, path, id=IDS[-1])
        if path == "try":
            page.get_by_role("button", name="Use an example").click()
        expect(page.locator("table").first).to_be_visible()
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path


def test_an_empty_system_says_what_to_do_and_then_follows_it(page, settings):
    with serving(settings) as http:
        visit(page, http)
        expect(card(page, "Businesses")).to_contain_text("fairstars publish FILE")
        expect(card(page, "Just scored")).to_contain_text("Nothing has been scored yet")
        produce(settings, reviews(3))
        expect(stat(page, "Waiting (lag)")).to_have_text("3")
        expect(card(page, "Just scored")).to_contain_text("check that fairstars worker runs")
        visit(page, http, "business", id="nobody")
        expect(page.locator("main")).to_contain_text("No live review has this business id")


def test_an_outage_is_named_and_the_rest_still_shows(page, kafka_down):
    with serving(kafka_down) as http:
        visit(page, http, "business", id="b1")
        expect(card(page, "Most helpful reviews")).to_contain_text("Texts are missing")
        expect(page.locator(".reviews li")).to_have_count(5)
        visit(page, http)
        expect(card(page, "Just scored").get_by_role("alert")).to_contain_text("Kafka at")
        expect(ids_in(card(page, "Businesses"))).to_have_count(8)
    page.get_by_role("button", name="Most moved").click()
    expect(card(page, "Businesses")).to_contain_text("Check that fairstars serve is running")


def test_the_page_asks_for_the_token(page, filled):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with serving(filled, "t0ken") as http:
        visit(page, http)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(["That token was refused"])
        page.get_by_label("Token").fill("t0ken")
        page.keyboard.press("Enter")
        expect(stat(page, "Reviews")).to_have_text("227")
        page.reload()
        expect(stat(page, "Reviews")).to_have_text("227")
    assert not [url for url in [*requests, page.url] if "t0ken" in url]
