"""BibTeX for the book, from CITATION.cff, and for the paper, from the bibliography."""

from pathlib import Path

import yaml
from docutils import nodes
from pybtex.database import parse_file
from sphinx.util.docutils import SphinxDirective

from book.site.downloads import repository

PAPER = "koenig2024"


class BibtexEntries(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        sources = [
            Path(self.env.srcdir, name)
            for name in ("CITATION.cff", "book/references.bib")
        ]
        for source in sources:
            self.env.note_dependency(str(source))
        record = yaml.safe_load(sources[0].read_text("utf-8"))
        fields = {
            "author": " and ".join(f"{{{each['name']}}}" for each in record["authors"]),
            "title": f"{{{record['title']}}}",
            "year": self.config.copyright,
            "note": f"Version {record['version']}",
            "url": repository(self.config),
        }
        lines = [f"  {name} = {{{value}}}" for name, value in fields.items() if value]
        book = ",\n".join(["@misc{kanode", *lines]) + "\n}"
        paper = parse_file(sources[1]).entries[PAPER].to_string("bibtex")
        text = f"{book}\n\n{paper.replace('    ', '  ')}"
        return [nodes.literal_block(text, text, language="bibtex", classes=["wrapped"])]
