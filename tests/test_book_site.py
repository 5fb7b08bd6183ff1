"""The built book's pages: pictures, links, references and what the extension adds."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from browsing import PAGES, SITE, build
from bs4 import BeautifulSoup
from pybtex.database import parse_file, parse_string

import kanode
from book.execute import ROOT
from book.site.search import names_of

each_page = pytest.mark.parametrize("name", PAGES)


def setup_module():
    build()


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


@each_page
def test_no_result_is_a_bare_true_or_false(name):
    for output in parsed(SITE / name).select(".cell_output .stream"):
        assert not re.findall(r".*: +(?:True|False)$", output.get_text(), re.M)


@pytest.mark.parametrize("name", ["book/index.html", "book/replication/ledger.html"])
def test_every_verdict_has_a_badge_and_leads_to_its_evidence(name):
    rows = parsed(SITE / name).select("article tr[data-verdict]")
    assert rows
    for row in rows:
        assert row.select_one(".verdict") and row.select_one("a[href*='.html#']"), row.text


def test_the_citation_page_has_bibtex_for_the_book_and_the_paper():
    text = parsed(SITE / "book/reference/citing.html").select_one("article pre").get_text()
    book, paper = parse_string(text, "bibtex").entries.values()
    assert book.fields["note"] == f"Version {kanode.__version__}"
    assert paper.fields["doi"] == "10.1016/j.cma.2024.117397"


def test_every_doi_and_arxiv_number_is_a_link():
    page = parsed(SITE / "book/reference/bibliography.html")
    links = {unquote(link["href"]) for link in page.select("article a[href]")}
    hosts = {"doi": "https://doi.org/", "eprint": "https://arxiv.org/abs/"}
    for entry in parse_file(ROOT / "book/references.bib").entries.values():
        assert "arXiv" not in entry.fields.get("howpublished", ""), "Write it as `eprint`."
        assert {hosts[key] + entry.fields[key] for key in hosts if key in entry.fields} <= links


def test_a_range_of_equations_is_found_by_each_of_its_numbers():
    assert {"Eq. 6", "Equation 7", "Eq. 9"} <= set(names_of("Eqs. 6 to 9"))
    assert {"Eq. 2", "Eq. 3"} <= set(names_of("Eqs. 2 and 3"))
    assert "Fig. 3(C)" in names_of("Figure 3(C)")
