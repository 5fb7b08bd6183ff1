"""The built book: its figures and links, and what a reader's browser makes of it."""

import shutil
import subprocess
import sys
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import kanode
from book.execute import ROOT, pages

SITE = ROOT / "_build" / "html"
PAGES = [page.relative_to(ROOT).with_suffix(".html").as_posix() for page in pages()]
PHONE = {"width": 360, "height": 740}

each_page = pytest.mark.parametrize("name", PAGES)


@pytest.fixture(scope="module", autouse=True)
def built():
    """Bring the site up to date. After `make html` there is nothing left to do."""
    builder = Path(sys.executable).with_name("jupyter-book")
    subprocess.run([builder, "build", "--quiet", ROOT], check=True)


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@each_page
def test_every_picture_has_a_caption_and_alt_text(name):
    for image in parsed(SITE / name).select("article img"):
        # Without alt text Sphinx writes the file's name, which has no spaces.
        assert " " in image.get("alt", "").strip(), f"{image['src']} has no alt text"
        figure = image.find_parent("figure")
        assert figure and figure.select_one(".caption-text"), f"{image['src']} has no caption"


@each_page
def test_internal_links_lead_somewhere(name):
    path = SITE / name
    for link in parsed(path).select("article a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        assert target.is_file(), link
        assert not url.fragment or parsed(target).find(id=unquote(url.fragment)), link


def test_every_public_name_is_documented():
    api = parsed(SITE / "book/reference/api.html")
    assert [name for name in kanode.__all__ if not api.find(id=f"kanode.{name}")] == []


@pytest.fixture(scope="module")
def address():
    handler = partial(SimpleHTTPRequestHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser, address):
    """A browser tab that fails the test on a missing file, a script error or a foreign request."""
    faults = []

    def block(route):
        faults.append(f"request to another host: {route.request.url}")
        route.abort()

    def check(response):
        if response.status >= 400:
            faults.append(f"missing: {response.url}")

    page = browser.new_page(base_url=address)
    page.route(lambda url: not url.startswith(address), block)
    page.on("response", check)
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    yield page
    page.close()
    assert faults == []


@each_page
def test_the_page_renders_and_fits_a_phone(tab, name):
    tab.set_viewport_size(PHONE)
    tab.goto(name)
    if formulas := tab.locator("article .math").count():
        expect(tab.locator("article .math:has(mjx-container)")).to_have_count(
            formulas, timeout=30_000
        )
    # MathJax shows a syntax error in mjx-merror, and an unknown command in red.
    assert tab.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    unloaded = "images => images.filter(image => !image.naturalWidth).map(image => image.src)"
    assert tab.locator("img").evaluate_all(unloaded) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_search_leads_to_a_chapter(tab):
    tab.goto(PAGES[0])
    tab.locator(".search-button__button:visible").first.click()
    tab.keyboard.type("backpropagation")
    tab.keyboard.press("Enter")
    tab.locator("#search-results a[href*='foundations/adjoint']").first.click()
    expect(tab.locator("article h1")).to_contain_text("adjoint")
