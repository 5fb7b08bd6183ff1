"""A measurement that a fit left out."""

from typing import NamedTuple


class Outlier(NamedTuple):
    """The run and the row count from 0."""

    run: int
    row: int
    state: str
    value: float
