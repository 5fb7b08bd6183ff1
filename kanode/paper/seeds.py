"""The seeds of the stored runs, as the protocol fixes them."""

SEEDS = range(10)
FIVE_SEEDS = range(5)  # For the slowest runs, and for small experiments of our own.


def seed_range(usual: range, first: int = 0, count: int | None = None) -> range:
    """The seeds from `first` on: `count` of them, or else as many as usual."""
    return range(first, first + (count or len(usual)))
