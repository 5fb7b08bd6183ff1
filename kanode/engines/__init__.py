"""Engines solve a field and differentiate the solution. `seam` says what they must answer."""
