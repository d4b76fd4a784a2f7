"""Ways to find things on the page."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

expect.set_options(timeout=30_000)
ANY = re.compile(".")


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


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def banner(page):
    return card(page, "Status")


def find(page, id):
    page.get_by_label("Id to find").fill(id)
    page.keyboard.press("Enter")


def cells(region):
    """A table's rows, once it has some."""
    rows = region.locator("tbody tr")
    expect(rows.first).to_be_attached()
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))
