"""Learn a PDE from snapshots of a field. `fit.py` tells how the parts go together."""
