"""What a reader's browser makes of the built book, with no network beyond its own server."""

import shutil

import pandas as pd
import pytest
from browsing import DESKTOP, PAGES, PHONE, SITE, Watch, build, serving
from playwright.sync_api import expect, sync_playwright

from book.execute import ROOT, pages

MOST_BYTES = 2_000_000
CHAPTER, LEDGER = "book/foundations/kan-ode.html", "book/replication/ledger.html"
WITH_EXPLORERS = [
    name for name, page in zip(PAGES, pages(), strict=True) if "{explorer}" in page.read_text()
]
PATIENCE = 120_000  # milliseconds, for a busy machine
expect.set_options(timeout=PATIENCE)

# A formula is clipped if a box around it hides a part that no scrolling brings into view.
CLIPPED = """formulas => formulas.filter(formula => {
  const ink = formula.getBoundingClientRect();
  let scrolls = false;
  for (let box = formula.parentElement; ink.width && box; box = box.parentElement) {
    const {overflowX, overflowY} = getComputedStyle(box), edge = box.getBoundingClientRect();
    if (box === document.body) return !scrolls && ink.right > edge.right + 1;
    if (overflowX === "visible") continue;
    if (ink.top < edge.top - 1 || ink.bottom > edge.bottom + 1) return true;
    if (!scrolls && ink.left < edge.left - 1) return true;
    scrolls ||= overflowX === "auto";
    if (!scrolls && ink.right > edge.right + 1) return true;
  }
}).map(formula => formula.closest("mjx-container").textContent)"""
UNLOADED = "images => images.filter(image => !image.naturalWidth).map(image => image.src)"


@pytest.fixture(scope="module")
def address():
    build()
    with serving() as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, address):
    """Open a page on a phone. A missing file, an error or too much to load fails the test."""
    opened = []

    def open_page(name, **options):
        tab = browser.new_page(base_url=address, viewport=PHONE, has_touch=True, **options)
        opened.append((tab, Watch(tab, address)))
        tab.set_default_timeout(PATIENCE)
        tab.goto(name)
        return tab

    yield open_page
    for tab, watch in opened:
        tab.close()
        assert watch.faults == []
        assert watch.bytes_loaded < MOST_BYTES


@pytest.mark.parametrize("name", PAGES)
def test_the_page_fits_a_phone_and_a_desktop_in_either_mode(visit, name):
    tab = visit(name)
    formulas = tab.locator("article .math").count()
    expect(tab.locator("article .math:has(mjx-container)")).to_have_count(formulas)
    expect(tab.locator(".explorer:not(.alive)")).to_have_count(0)
    # MathJax shows a syntax error in mjx-merror, and an unknown command in red.
    assert tab.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    assert tab.locator("mjx-container[tabindex='0']").count() == 0
    assert tab.locator("img").evaluate_all(UNLOADED) == []
    tab.evaluate("document.querySelectorAll('article details').forEach(box => box.open = true)")
    for screen in (PHONE, DESKTOP):
        tab.set_viewport_size(screen)
        for mode in ("light", "dark"):
            tab.emulate_media(color_scheme=mode)
            expect(tab.locator("html")).to_have_attribute("data-theme", mode)
            assert tab.evaluate("document.documentElement.scrollWidth") <= screen["width"]
            assert tab.locator("article mjx-math").evaluate_all(CLIPPED) == []


def test_the_check_for_clipped_maths_sees_it(visit):
    tab = visit(CHAPTER)
    expect(tab.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    tab.add_style_tag(content="div.math { width: 50px; overflow: hidden !important }")
    assert tab.locator("article mjx-math").evaluate_all(CLIPPED)


def test_there_are_at_least_five_figures_to_move(address):
    assert sum((SITE / name).read_text().count('class="explorer-live"') for name in PAGES) >= 5


@pytest.mark.parametrize("name", WITH_EXPLORERS)
def test_every_control_redraws_its_figure_by_keyboard_and_by_touch(visit, name):
    tab = visit(name)
    for figure in tab.locator(".explorer").all():
        expect(figure).to_contain_class("alive")
        expect(figure.locator("img")).to_be_hidden()

        def drawn(figure=figure):
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))")
            return figure.locator("canvas").evaluate_all("all => all.map(it => it.toDataURL())")

        for slider in figure.locator("[type=range]").all():
            slider.press("Home")
            before = drawn()
            slider.press("End")
            after = drawn()
            slider.tap()  # in the middle
            assert before != after != drawn()
        for button in figure.locator("[type=radio]:not(:checked)").element_handles():
            before = drawn()
            button.tap()
            assert drawn() != before


def test_a_tap_on_the_plane_picks_the_start(visit):
    figure = visit("book/replication/generalisation.html").locator("#explore-forecast")
    expect(figure.locator("output")).to_contain_text("From (2, 1)")
    figure.locator(".explorer-panels > div").first.tap()
    expect(figure.locator("output")).not_to_contain_text("From (2, 1)")


def test_without_scripts_a_figure_is_a_still_picture(visit):
    tab = visit(CHAPTER, java_script_enabled=False)
    expect(tab.locator(".explorer img")).to_be_visible()
    expect(tab.locator(".explorer-live")).to_be_hidden()


def test_a_picture_enlarges_and_closes(visit):
    tab = visit(CHAPTER)
    tab.locator("a.enlarge").first.tap()
    expect(tab.locator("dialog img")).to_be_visible()
    assert tab.locator("dialog img").bounding_box()["width"] > 2 * PHONE["width"]
    tab.keyboard.press("Escape")
    expect(tab.locator("dialog img")).to_have_count(0)


def test_the_phones_menu_opens(visit):
    tab = visit(CHAPTER)
    tab.locator(".primary-toggle").tap()
    expect(tab.get_by_role("link", name="Edge functions")).to_be_in_viewport()


def test_the_ledger_filters_by_verdict_and_downloads(visit):
    tab, claims = visit(LEDGER), pd.read_csv(ROOT / "figures/claims.csv")
    for verdict, count in [*claims.verdict.value_counts().items(), ("all", len(claims))]:
        tab.locator(".verdict-filter").get_by_text(verdict, exact=True).tap()
        expect(tab.locator("tr[data-verdict]:visible")).to_have_count(count)
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download the whole ledger").tap()
    assert pd.read_csv(download.value.path()).equals(claims)


def test_a_search_for_an_item_of_the_paper_leads_where_the_index_does(visit):
    tab = visit("book/replication/paper-index.html")
    index = tab.locator("article td a").evaluate_all("all => all.map(a => [a.text, a.href])")
    tab.locator(".search-button__button:visible").first.click()
    tab.keyboard.type("Figure 3")
    tab.keyboard.press("Enter")
    first = tab.locator("#search-results li a").first
    assert first.evaluate("a => a.href") in [to for item, to in index if "Figure 3" in item]

    items = [(item, to) for item, to in index if item.startswith(("Figure", "Table", "Appendix"))]
    assert len(items) > 10
    for item, target in items:
        found = "query => Search._performSearch(...Search._parseQuery(query)).at(-1)"
        page, _, anchor, *_ = tab.evaluate(found, item)
        assert target.endswith(f"{page}.html{anchor}"), item
