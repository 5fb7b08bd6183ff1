"""Claims on the page. Chapters and ledger alike print the rows of `ledger`."""

import re

from IPython.display import Markdown
from myst_nb import glue
from pandas import DataFrame

from kanode.paper import registry
from kanode.paper.ledger import claim_runs, ledger
from kanode.paper.results import obtain


def quote(**numbers: object) -> None:
    """Make each number available to the page's text, by its name."""
    for name, value in numbers.items():
        glue(name, str(value), display=False)


def judged(chapter: str) -> DataFrame:
    """A chapter's rows of the ledger. Its text can quote NAME and NAME-paper."""
    claims = registry.claims(chapter)
    rows = ledger(claims, obtain(claim_runs(claims)))
    quote(**dict(zip(rows.name, rows.ours, strict=True)))
    quote(**dict(zip(rows.name + "-paper", rows.paper, strict=True)))
    return rows


def table(rows: DataFrame, in_chapter: bool = True) -> Markdown:
    """In a chapter a row shows each seed's value. Elsewhere it links to that."""
    lines = ["| Claim | Values | Verdict |", "|---|---|---|"]
    for _, row in rows.map(_escaped).iterrows():
        said = f"{row.claim} ({row['where']})<br>{{ref}}`Evidence <{row.figure}>`"
        values = f"{row.quantity}.<br>*Paper:* {row.paper}<br>*Ours:* {row.ours}"
        if row.threshold != "none":
            values += f"<br>*Needed:* {row.threshold}"
        if not in_chapter:
            said += f", {{ref}}`numbers <{row.chapter}-verdicts>`"
            values += f"<br>*Seeds:* {row.seeds}" * (row.seeds != "0")
        elif row.seeds != "0":
            values += f"<br><small>By seed: {row['values']}</small>"
        lines.append(f"| {said} | {values} | **{row.verdict}** |")
    return Markdown("\n".join(lines))


def _escaped(text: object) -> str:
    return re.sub(r"([*_|$<`\[\]\\])", r"\\\1", str(text))
