"""Well-known mechanisms whose constants are to be found. The list was fixed before any tuning.

Each is simulated with SciPy's LSODA, and Gaussian noise is added with a seed of its own. The
constants are of the size that each model is usually run with; they are not measurements.
"""

# ruff: noqa: C408
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import sympy
from numpy import geomspace, linspace
from scipy.integrate import solve_ivp

from kanode.data.trajectory import Array, Trajectory
from kanode.dynamics.formula import parse_formula


@dataclass(frozen=True)
class Mechanism:
    kinds: str
    equations: str  # As on the command line.
    constants: dict[str, float]
    starts: Sequence[Sequence[float]]  # One for each run, in the order of the equations.
    times: Array
    measured: str = ""  # The default is every state.
    held: str = ""  # The states whose start is known; "all" for all. The others' are fitted.
    noise: float = 0.02  # A share of each state's largest size,
    proportional: bool = False  # or of each value.
    inputs: dict[str, Array] = field(default_factory=dict)  # Each holds until its next row.

    @property
    def known(self) -> dict[str, str]:
        pairs = (equation.split("=") for equation in self.equations.split(";"))
        return {name.strip(): formula.strip() for name, formula in pairs}

    @property
    def held_starts(self) -> dict[str, float]:
        starts = zip(self.known, self.starts[0], strict=True)
        return {name: x for name, x in starts if self.held == "all" or name in self.held.split()}

    def solver(self, method: str, rtol: float, atol: Array) -> Callable[..., Array]:
        """SciPy's solution as a function of the constants and the start."""
        arguments = [sympy.Symbol("t")] + [
            [sympy.Symbol(name) for name in names]
            for names in (self.known, self.constants, self.inputs)
        ]
        formulas = [parse_formula(formula) for formula in self.known.values()]
        rates = sympy.lambdify(arguments, formulas, "math", cse=True)
        table = np.reshape(list(self.inputs.values()), (-1, len(self.times))).T
        switches = np.flatnonzero(np.diff(table[:-1], axis=0).any(axis=1)) + 1

        def solve(constants: Sequence[float], start: Sequence[float]) -> Array:
            states = [np.asarray(start, float)]
            for first, last in zip([0, *switches], [*switches, len(table) - 1], strict=True):
                t, given = self.times[first : last + 1], (list(constants), table[first].tolist())
                options = {"t_eval": t, "args": given, "rtol": rtol, "atol": atol}
                solution = solve_ivp(rates, t[[0, -1]], states[-1], method, **options)
                if not solution.success:
                    raise ArithmeticError(solution.message)
                states += list(solution.y.T[1:])
            return np.array(states)

        return solve

    def truth(self) -> Array:
        """The exact states, by run, time and state."""
        solve = self.solver("LSODA", 1e-10, 1e-18 * np.abs(self.starts).max(initial=1.0))
        return np.array([solve(self.constants.values(), start) for start in self.starts])

    def data(self, truth: Array, seed: int = 0) -> list[Trajectory]:
        """The measured states with noise, and with the size of that noise as their `sigma`."""
        names = self.measured.split() or list(self.known)
        clean = truth[..., [list(self.known).index(name) for name in names]]
        largest = np.abs(clean).max(axis=(0, 1))
        sizes = np.abs(clean) + 1e-9 * largest if self.proportional else largest + 0 * clean
        rng = np.random.default_rng([seed, zlib.crc32(self.equations.encode())])
        noisy = clean + self.noise * sizes * rng.standard_normal(clean.shape)
        inputs = np.reshape(list(self.inputs.values()), (-1, len(self.times))).T
        return [
            Trajectory(self.times, y, names, inputs, list(self.inputs), sigma=self.noise * size)
            for y, size in zip(noisy, sizes, strict=True)
        ]


def from_zero(first: float, last: float, count: int) -> Array:
    return np.append(0, geomspace(first, last, count))


def steps(*levels: float, rows: int) -> Array:
    """An input that holds each level for so many rows."""
    return np.append(np.repeat(levels, rows), levels[-1])


# fmt: off
MECHANISMS = {
    "Robertson": Mechanism(
        "stiff, badly scaled",
        "a = -k1*a + k3*b*c; b = k1*a - k2*b^2 - k3*b*c; c = k2*b^2",
        dict(k1=0.04, k2=3e7, k3=1e4), [[1, 0, 0]], from_zero(1e-5, 1e5, 40), held="all"),
    "Fast then slow decay": Mechanism(
        "stiff", "A = -k1*A; B = k1*A - k2*B",
        dict(k1=300, k2=0.01), [[1, 0]], from_zero(1e-3, 1e3, 60), held="all", noise=0.005),
    "HIRES": Mechanism(
        "stiff",
        "y1 = -k1*y1 + k2*y2 + k6*y3 + 0.0007; y2 = k1*y1 - (k2 + k3)*y2;"
        "y3 = -(k1 + k6)*y3 + k2*y4 + k5*y5; y4 = k3*y2 + k1*y3 - (k2 + k4)*y4;"
        "y5 = -(k1 + k5)*y5 + k2*(y6 + y7); y6 = -kp*y6*y8 + k4*y4 + k1*y5 - k2*y6 + km*y7;"
        "y7 = kp*y6*y8 - (k2 + 2*km)*y7; y8 = -kp*y6*y8 + (k2 + 2*km)*y7",
        dict(k1=1.71, k2=0.43, k3=8.32, k4=0.69, k5=0.035, k6=8.32, kp=280, km=0.69),
        [[1, 0, 0, 0, 0, 0, 0, 0.0057]], from_zero(0.02, 320, 30), held="all"),
    "Enzyme, mass action": Mechanism(
        "stiff, hidden, badly scaled",
        "S = -kf*S*E + kr*C; E = -kf*S*E + (kr + kcat)*C; C = kf*S*E - (kr + kcat)*C; P = kcat*C",
        dict(kf=1e7, kr=500, kcat=15), [[1e-4, 2e-7, 0, 0]], from_zero(1e-4, 200, 40),
        "C P", "all"),
    "Van der Pol, stiff": Mechanism(
        "stiff, hidden", "x = v; v = mu*(1 - x^2)*v - k*x",
        dict(mu=100, k=1), [[2, 0]], linspace(0, 250, 101), "x", "all"),
    "Oregonator": Mechanism(
        "stiff, badly scaled", "x = s*(y + x*(1 - q*x - y)); y = (z - (1 + x)*y)/s; z = w*(x - z)",
        dict(s=77.27, q=8.375e-6, w=0.161), [[1, 2, 3]], linspace(0, 360, 91), held="all",
        noise=0.05, proportional=True),
    "Chapman ozone": Mechanism(
        "stiff, badly scaled",
        "O = 2*j1 - k2*O + j3*O3 - k4*O*O3; O3 = k2*O - j3*O3 - k4*O*O3",
        dict(j1=3e6, k2=60, j3=1e-3, k4=1e-15), [[0, 1e12]], from_zero(1e-3, 2e7, 40),
        held="all", noise=0.03, proportional=True),
    "Gas oil cracking": Mechanism(
        "plain", "oil = -(k1 + k3)*oil^2; gas = k1*oil^2 - k2*gas",
        dict(k1=12, k2=8, k3=1), [[1, 0]], linspace(0, 1, 21), held="all"),
    "Michaelis-Menten": Mechanism(
        "badly scaled", "S = -Vmax*S/(Km + S)",
        dict(Vmax=4e-9, Km=2e-6), [[2e-6], [1e-5]], linspace(0, 4000, 21)),
    "Arrhenius": Mechanism(
        "driven, badly scaled", "c = -A*exp(-E/(8.314*T))*c",
        dict(A=2e9, E=8e4), [[1]], linspace(0, 3000, 61), noise=0.01,
        inputs=dict(T=steps(320, 330, 340, 350, rows=15))),
    "Oral dose": Mechanism(
        "hidden", "gut = -ka*gut; c = ka*gut/V - ke*c",
        dict(ka=1.5, ke=0.08, V=30), [[320, 0]], from_zero(0.25, 24, 12), "c", "all"),
    "Two compartments, infusion": Mechanism(
        "hidden, driven", "c = rate/V - (k10 + k12)*c + k21*p; p = k12*c - k21*p",
        dict(V=12, k10=0.15, k12=0.6, k21=0.2), [[0, 0]], linspace(0, 36, 73), "c", "all",
        inputs=dict(rate=steps(100, 0, 0, 50, 0, 0, 0, 0, 0, rows=8))),
    "Target-mediated drug": Mechanism(
        "stiff, hidden",
        "L = -kel*L - kon*L*R + koff*P; R = ksyn - kdeg*R - kon*L*R + koff*P;"
        "P = kon*L*R - (koff + kint)*P",
        dict(kel=0.05, kon=5, koff=0.5, ksyn=1, kdeg=0.2, kint=0.1), [[100, 5, 0]],
        from_zero(1e-3, 100, 50), "L P", "all"),
    "Bergman's minimal model": Mechanism(
        "hidden, driven, badly scaled", "G = -(p1 + X)*G + p1*Gb; X = -p2*X + p3*insulin",
        dict(p1=0.026, p2=0.025, p3=1.3e-5, Gb=90), [[290, 0]], linspace(0, 180, 61), "G", "X",
        0.005, inputs=dict(insulin=steps(100, 40, 150, 50, 15, 5, 0, 0, 0, 0, rows=6))),
    "SIR": Mechanism(
        "hidden, badly scaled", "S = -beta*S*I; I = beta*S*I - gamma*I",
        dict(beta=5e-8, gamma=0.2), [[1e7, 100]], linspace(0, 90, 46), "I",
        noise=0.05, proportional=True),
    "SEIR": Mechanism(
        "hidden", "S = -beta*S*I; E = beta*S*I - sigma*E; I = sigma*E - gamma*I; R = gamma*I",
        dict(beta=6e-6, sigma=0.25, gamma=0.15), [[1e5, 0, 20, 0]], linspace(0, 120, 41),
        "I R", "S E R"),
    "Viral load": Mechanism(
        "hidden, badly scaled", "T = -beta*T*V; I = beta*T*V - delta*I; V = p*I - c*V",
        dict(beta=2.7e-5, delta=4, p=0.012, c=3), [[4e8, 0, 0.1]], linspace(0, 8, 33), "V", "all",
        noise=0.1, proportional=True),
    "Monod batch culture": Mechanism(
        "badly scaled", "X = (mumax*S/(Ks + S) - kd)*X; S = -mumax*S/(Ks + S)*X/Y",
        dict(mumax=0.6, Ks=2, kd=0.03, Y=5e11), [[1e11, 10]], linspace(0, 16, 33)),
    "Lotka-Volterra, prey only": Mechanism(
        "hidden", "x = a*x - b*x*y; y = d*x*y - c*y",
        dict(a=1.5, b=1, c=3, d=1), [[1, 1]], linspace(0, 15, 76), "x", "y"),
    "FitzHugh-Nagumo": Mechanism(
        "hidden", "V = c*(V - V^3/3 + R); R = -(V - a + b*R)/c",
        dict(a=0.2, b=0.2, c=3), [[-1, 1]], linspace(0, 20, 101), "V", noise=0.05),
    "Goodwin oscillator": Mechanism(
        "hidden", "m = a/(1 + (r/K)^n) - d*m; p = m - d*p; r = p - d*r",
        dict(a=1, K=2, n=12, d=0.15), [[0.1, 0.2, 2.5]], linspace(0, 80, 81), "m r"),
    "Lorenz": Mechanism(
        "chaotic", "x = sigma*(y - x); y = x*(rho - z) - y; z = x*y - beta*z",
        dict(sigma=10, rho=28, beta=8 / 3), [[-8, 7, 27]], linspace(0, 4, 101)),
    "Two tanks": Mechanism(
        "hidden, driven",
        "upper = k4*u - k1*sqrt(abs(upper)); lower = k1*sqrt(abs(upper)) - k3*sqrt(abs(lower))",
        dict(k1=0.05, k3=0.04, k4=0.035), [[4, 5]], linspace(0, 2400, 121), "lower",
        inputs=dict(u=steps(3, 4, 2, 3.5, 1.5, 4, rows=20))),
    "DC motor": Mechanism(
        "stiff, driven", "i = (volts - R*i - K*w)/L; w = (K*i - b*w)/J",
        dict(R=4, L=2.75e-4, K=0.0274, J=3.2e-6, b=3.5e-6), [[0, 0]], from_zero(1e-5, 1, 60),
        held="all", inputs=dict(volts=steps(12, 12, 12, 12, 12, 6, rows=10))),
    "Series RLC circuit": Mechanism(
        "hidden, driven, badly scaled", "v = i/C; i = (source - v - 10*i)/L",
        dict(C=1e-9, L=2e-6), [[0, 0]], linspace(0, 4e-6, 161), "v", "all",
        inputs=dict(source=steps(5, 0, rows=80))),
    "Heated room": Mechanism(
        "hidden, driven, badly scaled",
        "air = ((wall - air)/Ri + power)/Ca; wall = ((air - wall)/Ri + (278 - wall)/Ro)/Cw",
        dict(Ri=2e-3, Ro=1e-2, Ca=2e6, Cw=2e7), [[290, 288]], linspace(0, 432e3, 121), "air",
        noise=3e-4, inputs=dict(power=steps(3e3, 0, 2e3, 0, 0, 3e3, 1e3, 0, rows=15))),
}

# Real measurements, by file. The constants and starts are published fits, or near them; they
# serve as the "start at the truth". The times come from the file.
MEASURED = {
    "alpha_pinene.csv": Mechanism(
        "real, badly scaled",
        "alpha_pinene = -(k1 + k2)*alpha_pinene; dipentene = k1*alpha_pinene;"
        "alloocimene = k2*alpha_pinene - (k3 + k4)*alloocimene + k5*dimer;"
        "pyronene = k3*alloocimene; dimer = k4*alloocimene - k5*dimer",
        dict(k1=5.926e-5, k2=2.963e-5, k3=2.047e-5, k4=27.45e-5, k5=3.998e-5),
        [[100, 0, 0, 0, 0]], np.empty(0), held="all"),
    "hudson-bay-lynx-hare.csv": Mechanism(
        "real", "Hare = a*Hare - b*Hare*Lynx; Lynx = d*Hare*Lynx - c*Lynx",
        dict(a=0.55, b=0.028, c=0.8, d=0.024), [[30, 4]], np.empty(0)),
    "influenza_1978.csv": Mechanism(
        "real, hidden", "S = -beta*S*in_bed; in_bed = beta*S*in_bed - gamma*in_bed",
        dict(beta=2.2e-3, gamma=0.44), [[760, 3]], np.empty(0), "in_bed", "S"),
}
# fmt: on
