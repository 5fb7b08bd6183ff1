"""The Sphinx extension that adds to every page what no chapter should have to write."""

from bs4 import BeautifulSoup
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from book.site import citation, downloads, explorers, ledger, phones, search


def setup(app: Sphinx) -> None:
    app.add_directive("bibtex-entries", citation.BibtexEntries)
    app.add_directive("explorer", explorers.ExplorerDirective)
    app.add_directive("ledger-controls", ledger.LedgerControls)
    app.connect("config-inited", keep_one_header)
    app.connect("doctree-read", downloads.number_cells)
    app.connect("doctree-read", search.note_items)
    app.connect("doctree-resolved", search.add_entries)
    app.connect("html-page-context", finish_page)
    app.connect("build-finished", downloads.write_downloads)
    app.connect("build-finished", explorers.copy_bokeh)


def keep_one_header(app: Sphinx, config: Config) -> None:
    """The theme's search button would add a header that takes over a phone's menu."""
    config.html_theme_options["navbar_persistent"] = []


def finish_page(
    app: Sphinx, name: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if doctree is None:  # the search page and the index of names
        return
    body = BeautifulSoup(context["body"], "html.parser")
    ledger.mark_verdicts(body)
    phones.keep_numbers_whole(body)
    phones.link_pictures(body)
    downloads.say_how_to_run(app, name, body)
    explorers.add_scripts(app, body)
    context["body"] = str(body)
