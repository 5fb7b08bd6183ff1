"""The figures that the reader can move. Each module's `explorer()` describes one.

kanode computes a frame for every position of the sliders when the book is built, so
the browser solves nothing: it only shows the frame that was asked for.
"""
