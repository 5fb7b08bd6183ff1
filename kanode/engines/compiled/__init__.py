"""The compiled engine: an explicit and an implicit stepper, with exact derivatives, in Numba.

A field is translated into a short list of instructions (`program`). The kernels run such lists
(`interpreter`), so a new width, grid or formula compiles nothing.
"""
