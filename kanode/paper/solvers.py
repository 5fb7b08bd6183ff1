"""The solvers of the replication. All use the authors' method, Tsit5."""

from dataclasses import replace

from kanode.engines.seam import Solver

TRAINING = Solver(method="explicit")
LOOSE = replace(TRAINING, rtol=1e-3, atol=1e-4)  # To train the Schrödinger surrogates.
ACCURATE = replace(TRAINING, rtol=1e-10, atol=1e-12, max_steps=500_000)  # For data and scores.

# A PDE run's recorded loss comes from small fixed steps. Many losses are as small as the error of
# the adaptive steps that trained them, and those steps can change with the processor's rounding.
RECORDING = replace(TRAINING, step=0.002)
