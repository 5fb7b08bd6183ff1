"""Badges for the verdicts, and the ledger's filter and download."""

from functools import cache
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup
from docutils import nodes
from sphinx.util.docutils import SphinxDirective

CLAIMS = Path(__file__).parents[2] / "figures" / "claims.csv"


@cache
def verdicts() -> list[str]:
    """Those that the ledger gives, the commonest first."""
    return list(pd.read_csv(CLAIMS).verdict.value_counts().index)


def css_name(verdict: str) -> str:
    return verdict.replace(" ", "-")


def mark_verdicts(body: BeautifulSoup) -> None:
    """Give a badge to each cell of a table that holds just a verdict."""
    for cell in body.select("td"):
        if (verdict := cell.get_text().strip()) in verdicts():
            badge = body.new_tag(
                "span", attrs={"class": f"verdict {css_name(verdict)}"}
            )
            cell.find(string=lambda text: text.strip()).wrap(badge)
            cell.parent["data-verdict"] = css_name(verdict)


class LedgerControls(SphinxDirective):
    """Buttons that hide the other verdicts' rows, by a style and with no script."""

    def run(self) -> list[nodes.Node]:
        buttons = "".join(
            f'<label><input type="radio" name="verdict" value="{css_name(choice)}"'
            f"{' checked' * (choice == 'all')}>"
            f'<span class="verdict {css_name(choice)}">{choice}</span></label>'
            for choice in ("all", *verdicts())
        )
        hidden = ", ".join(
            f"article:has([value={name}]:checked) "
            f"[data-verdict]:not([data-verdict={name}])"
            for name in map(css_name, verdicts())
        )
        style = f"<style>{hidden} {{ display: none }}</style>"
        legend = "<legend>Show the claims with this verdict</legend>"
        html = f'<fieldset class="verdict-filter">{style}{legend}{buttons}</fieldset>'
        download = "{download}`Download the whole ledger (CSV) </figures/claims.csv>`"
        return [nodes.raw("", html, format="html"), *self.parse_text_to_nodes(download)]
