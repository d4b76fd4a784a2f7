"""The page, in real Chromium, on a store that holds still."""

import subprocess

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from fairstars_app.cli import main
from fairstars_app.demo.system import System
from fairstars_app.local import free_port
from tests.rigs.worker import eventually
from tests.web.browsing import (
    ANY,
    assert_markup_is_inert,
    banner,
    button,
    card,
    cells,
    find,
    ids_in,
    number,
    stat,
    visit,
)
from tests.web.rig import ATTACKED, IDS, MARKUP, TEXT, answer, serving

pytestmark = pytest.mark.browser


def printed(settings, *arguments):
    """The words of each line of a command's output."""
    output = CliRunner().invoke(main, arguments, env=settings.to_env()).stdout
    return [line.split() for line in output.splitlines()]


def test_the_overview_shows_the_store_and_pages_through_it(page, http):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, http)
    expect(stat(page, "Reviews")).to_have_text("259")
    expect(stat(page, "Waiting (lag)")).to_have_text("0")
    expect(ids_in(card(page, "Just scored"))).to_have_count(7)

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
        find(page, id)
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


def test_a_business_page_charts_its_months_and_marks_the_surge(page, http):
    visit(page, http, "business", id=ATTACKED)
    months = card(page, "Month by month")
    expect(months.get_by_role("img", name="2023-01 to 2024-01, with 1 surge")).to_be_visible()
    expect(months.locator(".month")).to_have_count(13)
    expect(months.locator(".month.surge")).to_have_attribute(
        "title", "2024-01: 20 votes, mean 1.00"
    )
    five, four, *_, one = (dot.bounding_box() for dot in months.locator(".month .mean").all())
    assert five["x"] < four["x"] < one["x"]
    assert one["y"] - five["y"] == pytest.approx(4 * (four["y"] - five["y"]), abs=1)
    months.get_by_text("The figures").click()
    assert cells(months)[0] == ["2024-01", "surge", "20", "1.00", "1.00"]
    bars = ["5 ★6", "4 ★6", "3 ★0", "2 ★0", "1 ★20"]
    expect(card(page, "Stars given").get_by_role("listitem")).to_have_text(bars)


def test_a_suspects_command_reaches_a_shell_with_its_id_whole(page, http):
    page.context.grant_permissions(["clipboard-read"])
    visit(page, http, "suspects")
    expect(page.locator(".entries li").first).to_be_visible()
    assert page.locator("pre").count() == len(answer(http, "suspects", limit=10))
    row = page.locator(".entries li", has_text="A surge")
    button(row, "Copy").click()
    command = page.evaluate("navigator.clipboard.readText()")
    assert command == row.locator("pre").inner_text()
    script = f'fairstars() {{ printf "%s\\0" "$@"; }}; {command}'
    words = subprocess.check_output(["bash", "-c", script], text=True).split("\0")[:-1]
    assert words == ["hide", "--business", ATTACKED, "--from", "2024-01-20", "--to", "2024-01-20"]
    assert_markup_is_inert(page)


def test_figures_are_the_commands_own_and_add_up(page, http, filled):
    visit(page, http)
    for row, words in zip(
        cells(card(page, "Businesses")), printed(filled, "top")[1:], strict=False
    ):
        _, count, _, raw, adjusted, change = row
        assert [count, raw, adjusted] == words[-4:-1]
        assert number(raw) + number(change) == pytest.approx(number(adjusted))
    reviewers = card(page, "Reviewers")
    expect(reviewers.get_by_role("columnheader").nth(1)).to_have_text("Texts read")
    shown = [[number(row[1]), number(row[3])] for row in cells(reviewers)]
    assert shown == [[*map(float, words[-2:])] for words in printed(filled, "harshest")[1:6]]

    for id in ("b1", "b2", "b3", ATTACKED):
        visit(page, http, "business", id=id)
        first, *steps, last = cells(card(page, "From raw to adjusted"))
        raw, *effects, adjusted = map(number, (first[2], *(step[1] for step in steps), last[2]))
        assert [raw, *effects, adjusted] == [float(w[0]) for w in printed(filled, "why", id)]
        assert raw + sum(effects) == pytest.approx(adjusted)
        assert number(stat(page, "Change").inner_text()) == pytest.approx(sum(effects))
        months = [row[2:] for row in reversed(cells(card(page, "Month by month")))]
        assert months == [words[1:4] for words in printed(filled, "months", id)[1:]]


def test_a_small_effect_is_drawn_on_its_own_side(page, http):
    def shrink(route):
        found = route.fetch().json()
        found["factors"] = [{"name": "less", "weight": -0.002}, {"name": "more", "weight": 0.002}]
        route.fulfill(json=found)

    page.route("**/api/score*", shrink)
    visit(page, http, "try")
    button(page, "Use an example").click()
    factors = card(page, "What makes it helpful")
    assert [number(row[2]) for row in cells(factors)] == [-0.002, 0.002]
    shifts = "bars => bars.map(bar => getComputedStyle(bar, '::before').translate)"
    assert factors.locator(".swing").evaluate_all(shifts) == ["-100%", "none"]


def test_the_histogram_shows_its_counts(page, http):
    visit(page, http)
    rows = card(page, "How reviewers lean").get_by_role("listitem")
    expect(rows).to_have_count(11)
    shown = [[*map(number, text.split())] for text in rows.all_inner_texts()]
    assert sorted(row for row in shown if row[1]) == answer(http, "overview")["bias_histogram"]


def test_back_and_a_reload_keep_the_tab_the_page_and_the_scroll(page, http):
    page.set_viewport_size({"width": 800, "height": 400})
    visit(page, http)
    businesses = card(page, "Businesses")
    button(page, "Most moved").click()
    button(businesses, "Next").click()
    moved = [row["business_id"] for row in answer(http, "most-moved", limit=8, offset=8)]
    expect(ids_in(businesses)).to_have_text(moved)
    link = ids_in(businesses).last
    link.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    assert scrolled > 100
    link.click()
    expect(page.locator(".kind")).to_have_text("Business")
    assert page.evaluate("scrollY") == 0
    for back in (page.go_back, page.reload):
        back()
        expect(ids_in(businesses)).to_have_text(moved)
        assert page.evaluate("scrollY") == scrolled


def test_next_shows_that_it_loads_and_a_double_click_turns_one_page(page, http):
    visit(page, http, "business", id=ATTACKED)
    reviews, waiting = card(page, "Most helpful reviews"), []
    button(reviews, "Next").dblclick(delay=200)
    expect(reviews.get_by_role("status")).to_have_text("6\N{EN DASH}10")
    page.route("**/api/business/helpful*", lambda route: waiting.append(route))
    for _ in range(2):
        button(reviews, "Next").press("Enter")
    expect(reviews.get_by_role("status")).to_have_text("Loading…")
    [route] = eventually(lambda: page.evaluate("1") and waiting)
    route.continue_()
    expect(reviews.get_by_role("status")).to_have_text("11\N{EN DASH}15")


def test_a_draft_is_never_lost_and_never_has_anothers_scores(page, http):
    visit(page, http, "try")
    text, scores = page.get_by_label("Review text"), stat(page, "Words")
    text.fill("Cold soup and rude staff.")
    page.get_by_label("Stars given").select_option("2")
    button(page, "Use an example").click()
    expect(page.get_by_text("These scores are the example")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    for back in (page.go_back, page.reload):
        back()
        expect(text).to_have_value("Cold soup and rude staff.")
        expect(page.get_by_label("Stars given")).to_have_value("2")
    for change in (lambda: text.press("!"), lambda: page.get_by_label("Stars given").press("4")):
        button(page, "Score it").click()
        expect(scores).to_have_text("5")
        change()
        expect(scores).to_have_count(0)


def test_find_drops_the_spaces_around_a_pasted_id(page, http):
    visit(page, http, "try")
    find(page, " b1 ")
    expect(stat(page, "Reviews")).to_have_text(str(answer(http, "business", id="b1")["count"]))


def test_a_review_is_scored_by_keyboard_alone(page, http):
    visit(page, http)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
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
    for path in ("", "business", "reviewer", "suspects", "try"):
        visit(page, http, path, id=IDS[-1])
        if path == "try":
            page.get_by_role("button", name="Use an example").click()
        expect(page.locator("table:visible, pre").first).to_be_visible()
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
        expect(banner(page)).to_be_in_viewport()
        expect(page.locator("td.number:not(:empty):not(:visible, details *)")).to_have_count(0)


def test_an_outage_is_named_and_the_rest_still_shows(page, kafka_down):
    with serving(kafka_down) as http:
        visit(page, http, "business", id="b1")
        expect(card(page, "Most helpful reviews")).to_contain_text("Texts are missing")
        expect(page.locator(".reviews li")).to_have_count(5)
        visit(page, http)
        expect(card(page, "Just scored").get_by_role("alert")).to_contain_text("Kafka at")
        expect(ids_in(card(page, "Businesses"))).to_have_count(8)
        expect(banner(page)).to_contain_text(f"Kafka at {kafka_down.kafka} does not answer")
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
        expect(banner(page)).to_have_count(0)
        page.get_by_label("Token").fill("t0ken")
        page.keyboard.press("Enter")
        expect(stat(page, "Reviews")).to_have_text("259")
        page.reload()
        expect(stat(page, "Reviews")).to_have_text("259")
    assert not [url for url in [*requests, page.url] if "t0ken" in url]


def test_the_demo_passes_its_token_on(page, filled, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRSTARS_TOKEN", "t0ken")
    system, port = System(tmp_path, filled), free_port()
    system.settings = filled
    system.run("serve", "--port", str(port))
    try:
        eventually(lambda: "Serving" in (tmp_path / "serve.log").read_text(), 180)
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_label("Token").fill("t0ken")
        page.keyboard.press("Enter")
        expect(stat(page, "Reviews")).to_have_text("259")
    finally:
        system.kill()
