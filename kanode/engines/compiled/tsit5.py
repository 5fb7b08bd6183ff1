"""The explicit stepper: Tsit5, a Runge-Kutta pair of order 5(4).

Ch. Tsitouras, "Runge-Kutta pairs of order 5(4) satisfying only the first column simplifying
assumption", Computers & Mathematics with Applications 62 (2011) 770-775.
"""

import numpy as np

from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import at
from kanode.engines.compiled.tape import (
    STAGES,
    Work,
    add_stages,
    fetch_ahead,
    find_rate,
    is_begun,
    set_inputs,
)

# fmt: off
# Stage i starts from u + h * sum_j A[i, j] k_j. The last row gives the step's result.
A = np.array([
    [0, 0, 0, 0, 0, 0],
    [0.161, 0, 0, 0, 0, 0],
    [-0.008480655492356989, 0.335480655492357, 0, 0, 0, 0],
    [2.8971530571054935, -6.359448489975075, 4.3622954328695815, 0, 0, 0],
    [5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525, 0, 0],
    [5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
     -0.028269050394068383, 0],
    [0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
     2.324710524099774],
])
# The fifth-order result less the fourth-order one is h * sum_j ERROR[j] k_j.
ERROR = np.array([
    -0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
    0.5823571654525552, -0.45808210592918697, 1 / 66,
])
# fmt: on
STAGE_TIMES = A.sum(axis=1)


@inlined
def take_step(program: Program, work: Work, place: int, interval: int, t: float, h: float) -> None:
    """Fill in the stages of the step at one place on the tape."""
    first = at(work.tape, place * STAGES * program.row)
    rates, size = at(first, program.size), program.size
    for stage in range(1 if is_begun(work, place) else 0, STAGES + 1):
        row = at(first, stage * program.row)
        add_stages(row, h, at(A, stage * STAGES), 1, rates, program.row, stage, size, first)
        if stage == STAGES and work.fixed_step:
            return
        fetch_ahead(program, work, row, 1)
        set_inputs(program, work, row, interval, t + STAGE_TIMES[stage] * h)
        find_rate(program, work, row)
