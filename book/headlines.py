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

# The paper's main claims: in short, and as the ledger words them.
MAIN_CLAIMS = {
    "A small KAN fits Lotka-Volterra to a very low loss": (
        "The 240-parameter KAN-ODE reaches this training loss in 100,000 epochs."
    ),
    "That is far below an MLP of the same size": (
        "The KAN-ODE's training loss is far below the neural ODE's."
    ),
    "It matches the MLP's loss in less time": (
        "The KAN-ODE reaches the neural ODE's final loss in less time."
    ),
    "Its loss falls as the fourth power of its size": (
        "The KAN-ODE's loss falls as the fourth power of its size, until it saturates."
    ),
    "Symbolic regression on it gives the true equations": (
        "Symbolic regression on the whole sparse KAN gives the true equations."
    ),
    "Each step towards a formula generalises better": (
        "Each model generalises better than the one before it."
    ),
    "It recovers the hidden source term of Allen-Cahn's PDE": (
        "Symbolic regression recovers the cubic source."
    ),
}


def verdict(*values: str) -> str:
    """The tally of the ledger, and its main rows with these columns of values."""
    claims = pd.read_csv(CLAIMS, dtype=str)
    counts = Counter(claims.verdict)
    tally = (
        f"We checked {len(claims)} claims: {counts['replicated']} replicate, "
        f"{counts['partly']} replicate in part and {counts['not replicated']} do not. "
        "These are the main ones"
    ) + (", with medians and ranges over seeds." if values else ".")
    columns = [*values, "verdict"]
    main = claims.set_index("claim").loc[list(MAIN_CLAIMS.values()), columns]
    rows = list(main.set_axis(list(MAIN_CLAIMS)).itertuples())
    return f"{tally}\n\n" + _table(["Claim", *map(str.capitalize, columns)], rows)


def recovery() -> str:
    """Successes on ODEBench, beside pysindy's."""
    totals = odebench.totals(odebench.as_table(store.read("odebench")))

    def cell(method: str, noise: float) -> str:
        fitted, new, systems = (
            totals.at[(method, noise), name]
            for name in ("reconstruction", "new start", "systems")
        )
        return f"{fitted} and {new} of {systems}"

    names = {"formula": "`fit`, then `find_formula`", "pysindy": "pysindy, tuned"}
    rows = [
        [name, *(cell(method, noise) for noise in odebench.NOISES)]
        for method, name in names.items()
    ]
    return (
        "ODEBench systems that are simulated with R² above "
        f"{odebench.SUCCESS} after a fit to one trajectory, from its start and from a "
        "new one. We used these systems while developing the search.\n\n"
    ) + _table(["Method", *(f"{noise:.0%} noise" for noise in odebench.NOISES)], rows)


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
        "An epoch of the paper's Lotka-Volterra model takes "
        f"{1e6 * seconds.kanode['lotka-volterra']:.0f} µs on one core "
        f"({results['machine']['processor']}). Over {len(seconds)} problems, "
        f"torchdiffeq takes {lead('torchdiffeq')} times as long as kanode, and the "
        f"faster of diffrax and a hand-written JAX solver {lead('diffrax', 'scan')} "
        f"times, or {lead('diffrax', 'scan', 'fused')} times with an XLA flag that "
        "fuses loops."
    )


def current_readme() -> str:
    """The README as it should be, given the stored results."""
    parts = {
        "[The replication](book/replication/ledger.ipynb)": verdict("paper", "ours"),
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
