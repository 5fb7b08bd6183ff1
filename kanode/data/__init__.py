"""Measurements: trajectories, and the files they come from."""
