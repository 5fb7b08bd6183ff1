"""Compile every kernel now, in place of each at its first use: ``make kernels``."""

from itertools import product

from kanode.engines.compiled import solves
from kanode.sweeps import sweep


def compile_one(job: tuple[bool, str]) -> None:
    solves.compiled(getattr(solves, job[1]), job[0])


if __name__ == "__main__":
    list(sweep(compile_one, product([True, False], ["sensitivities", "gradients", "trajectories"])))
