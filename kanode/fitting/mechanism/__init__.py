"""Fit the constants of a mechanism whose form is given, and say how far to trust them.

The *unknowns* are one vector: the constants, and then the start of each run. A constant that
differs by run is carried as a state that does not change. `estimate.py` is the place to begin.
"""
