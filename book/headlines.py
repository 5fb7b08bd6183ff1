"""Rewrite the README's figures from stored results: ``python -m book.headlines``."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks import odebench, store
from kanode.files import atomic_path

ROOT = Path(__file__).resolve().parents[1]
README, CLAIMS = ROOT / "README.md", ROOT / "figures" / "claims.csv"
BLOCK = re.compile(r"(<!-- headlines:.*?-->\n).*?(<!-- end of headlines -->)", re.S)

# The paper's main claims, by their names in the ledger: in short, and with a unit.
MAIN_CLAIMS = {
    "kan-loss": (
        "A small KAN fits predator-prey data very closely",
        "mean squared error",
    ),
    "lead": (
        "It fits far better than an ordinary network (an MLP) of its size",
        "times lower error",
    ),
    "fewer-epochs": (
        "It matches that network in a tenth of the training steps",
        "times fewer steps",
    ),
    "kan-generalises": (
        "It beats that network away from the data, unless the MLP is tuned",
        "times lower error",
    ),
    "eq-13": (
        "A search for formulas turns it into the true equations",
        "error of the worst constant",
    ),
    "eq-c5": (
        "It finds the unknown term of a partial differential equation",
        "error of the worst constant",
    ),
    "schrodinger-always": (
        "It rebuilds a quantum wave from eight snapshots",
        "error at the worst time",
    ),
}


def verdict(in_readme: bool = False) -> str:
    """The tally of the ledger and its main rows, each linked to its evidence."""
    claims = pd.read_csv(CLAIMS, dtype=str).set_index("name")
    counts = Counter(claims.verdict)
    tally = (
        f"We checked {len(claims)} of the paper's claims, on its authors' settings: "
        f"{counts['replicated']} replicate, {counts['not replicated']} do not, "
        f"{counts['undecided']} are undecided and {counts['not comparable']} concern "
        "run times that we cannot compare. These are the main ones. Our number is the "
        "median over trainings from random starts, with its 90% interval in brackets. "
        "A verdict needs at least five trainings."
    )
    rows = []
    for name, (words, unit) in MAIN_CLAIMS.items():
        row = claims.loc[name]
        ours = f"{{ref}}`{row.ours} <{row.chapter}-verdicts>`"
        said = f"{{ref}}`{words} <{row.figure}>`"
        if in_readme:
            said, ours = f"[{words}](book/replication/{row.chapter}.ipynb)", row.ours
        rows.append([f"{said} ({unit})", row.paper, ours, row.seeds, row.verdict])
    return f"{tally}\n\n" + _table(
        ["Claim", "Paper", "Ours", "Trainings", "Verdict"], rows
    )


def recovery() -> str:
    """Successes on ODEBench, beside pysindy's."""
    totals = odebench.totals(odebench.as_table(store.read("odebench")))

    names = {
        "formula": "`fit`, then `find_formula`",
        "pysindy": "pysindy (the usual tool), tuned",
    }
    counted = {
        "systems": "Systems tried",
        "reconstruction": "Solved from the start it saw",
        "new start": "Solved from a new start",
    }
    rows = [
        [name, f"{noise:.0%}", *(str(totals.at[(method, noise), c]) for c in counted)]
        for noise in odebench.NOISES
        for method, name in names.items()
    ]
    return (
        "ODEBench is a collection of known equations. Each method sees one solution of "
        "each, and must find the equation. A system counts as solved if the simulation "
        f"of what was found explains over {odebench.SUCCESS:.0%} of the variance. "
        "We used these systems while developing the search.\n\n"
    ) + _table(["Method", "Noise", *counted.values()], rows)


def speed() -> str:
    """The time for an epoch, and the range of our lead over each kind of rival."""
    results = store.read("speed")
    seconds = pd.DataFrame(
        {name: case["seconds"] for name, case in results["epochs"].items()}
    ).T

    def lead(*rivals: str) -> str:
        ratios = seconds[list(rivals)].min(axis=1) / seconds.kanode
        return " to ".join(
            f"{float(f'{ratio:.2g}'):,g}" for ratio in (ratios.min(), ratios.max())
        )

    return (
        "One training step (a solve and its gradient) of the paper's predator-prey "
        f"model takes {1e6 * seconds.kanode['lotka-volterra']:.0f} µs on one core "
        f"({results['machine']['processor']}). On {len(seconds)} problems, the PyTorch "
        f"library torchdiffeq takes {lead('torchdiffeq')} times as long. The fastest "
        f"of three JAX codes takes {lead('diffrax', 'scan', 'fused')} times as long."
    )


def current_readme() -> str:
    """The README as it should be, given the stored results."""
    parts = {
        "[The replication](book/replication/ledger.ipynb)": verdict(in_readme=True),
        "[Finding equations](book/your-data/sindy.ipynb)": recovery(),
        "[Speed](book/scale/speed.ipynb)": speed(),
    }
    text = "".join(f"\n**{title}.** {part}\n" for title, part in parts.items())
    return BLOCK.sub(
        lambda marks: f"{marks[1]}{text}\n{marks[2]}", README.read_text("utf-8")
    )


def _table(header: list[str], rows: list) -> str:
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([re.sub(r"([*|])", r"\\\1", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


if __name__ == "__main__":
    with atomic_path(README) as scratch:
        scratch.write_text(current_readme(), "utf-8")
