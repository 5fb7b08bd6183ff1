"""The seeds of the stored runs. The protocol asks for ten, or for five where a run is slow.

Some experiments have fewer, for lack of computing time, and the book says so. To add seeds, raise
the count here, and run ``kanode reproduce`` and then ``make``.
"""

SEEDS = range(10)
FIVE_SEEDS = range(5)  # What our own small experiments get.

TABLE_1_SEEDS = range(5)
CONTROL_SEEDS = range(5)
EDGE_SEEDS = range(1)  # PySR on each edge
LAW_SEEDS = range(5)  # PySR on the whole sparse KAN
SOURCE_SEEDS = range(5)
SCHRODINGER_SEEDS = range(1)
ALLEN_CAHN_SEEDS = range(1)  # its surrogate
SMALL_KAN_SEEDS = range(5)  # the four networks of Table B1 that a claim singles out
TABLE_B1_SEEDS = range(1)
LEAN_SEEDS = range(1)


def seed_range(usual: range, first: int = 0, count: int | None = None) -> range:
    """The seeds from `first` on: `count` of them, or else as many as usual."""
    return range(first, first + (count or len(usual)))
