"""From measurements to a model in one call."""
