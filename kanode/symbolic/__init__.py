"""Formulas from a learned field: search, refit through the solver, and choice."""
