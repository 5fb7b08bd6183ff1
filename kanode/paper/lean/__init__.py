"""LeanKAN, the authors' follow-up: a layer that multiplies some of its edges."""
