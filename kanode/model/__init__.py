"""The model that users hold: a field that can simulate, describe and save itself."""
