"""Guesses at the values that were not measured."""

import numpy as np

from kanode.data.trajectory import Array


def filled(t: Array, states: Array, fallback: Array) -> Array:
    """A guess at every state: gaps are interpolated, and unmeasured columns get the fallback."""
    guess = states.copy()
    for column in np.flatnonzero(np.isnan(states).any(axis=0)):
        known = ~np.isnan(states[:, column])
        gaps = np.interp(t[~known], t[known], states[known, column]) if known.any() else None
        guess[~known, column] = fallback[column] if gaps is None else gaps
    return guess
