"""Make a search for "Figure 3" lead to where the index of the paper does."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

INDEX = "book/replication/paper-index"
ITEM = re.compile(r"(Figure|Table|Eqs?\.|Section|Appendix) ")
SYNONYMS = {"Figure": ["Fig.", "Fig"], "Eq.": ["Equation", "Eq"]}


def note_items(app: Sphinx, doctree: nodes.document) -> None:
    """Remember the label that each of the index's items links to."""
    if app.env.docname == INDEX:
        app.env.paper_items = [
            (link.astext(), link["reftarget"])
            for link in doctree.findall(addnodes.pending_xref)
            if link["reftype"] == "ref" and ITEM.match(link.astext())
        ]


def add_entries(app: Sphinx, doctree: nodes.document, name: str) -> None:
    """Sphinx ranks a page's main index entries above any match in the text."""
    labels = app.env.get_domain("std").anonlabels
    for item, label in app.env.paper_items:
        page, anchor = labels.get(label, (None, None))
        if page == name:
            entries = [
                ("single", each, anchor, "main", None) for each in names_of(item)
            ]
            doctree += addnodes.index(entries=entries)


def names_of(item: str) -> list[str]:
    """What a reader may type: "Eqs. 6 to 9" is also "Equation 7"."""
    kind, number = item.split(" ", 1)
    numbers = [number.replace(", ", ",")]
    if kind == "Eqs.":
        kind, numbers = "Eq.", re.split(r", | and ", number)
        if span := re.fullmatch(r"(\d+) to (\d+)", number):
            numbers = [str(each) for each in range(int(span[1]), int(span[2]) + 1)]
    kinds = [kind, *SYNONYMS.get(kind, [])]
    return [item, *(f"{kind} {number}" for kind in kinds for number in numbers)]
