"""Twenty laws from real models. Each has a term that is not in the fixed list of terms.

The forms are the published ones. The constants and the ranges of the starts are our own.
"""

from typing import NamedTuple


class Case(NamedTuple):
    rates: dict[str, str]
    starts: list[tuple[float, float]]  # The range of each state's start.
    end: float


def _case(end: float, **states: tuple[str, float, float]) -> Case:
    rates = {name: rate for name, (rate, *_) in states.items()}
    return Case(rates, [(low, high) for _, low, high in states.values()], end)


_BURN = "60*c*exp(-9/T)"
_SPARK = "0.1*c*exp(T/(1 + T/6))"
_HALDANE = "1.5*x*s/(0.5 + s + s**2/2)"
_ENZYME = "1.2*s/(0.4*(1 + i/0.3) + s)"
_HUNT = "2*x*y/(1 + 0.8*x + 0.5*y)"
_CONTOIS = "0.9*x*s/(1.5*x + s)"
_GROWTH = "1.4*x*s/(0.8 + s)*o/(0.3 + o)"
_OUTPUT = "k**0.35*h**0.4"
_SURFACE = "6*a*b/(1 + 2*a + 0.7*b)**2"
_DIODE = "0.05*exp(2.5*(v - w))"

CASES = {
    "Arrhenius batch reactor": _case(
        6, c=(f"-{_BURN}", 0.5, 2), T=(f"0.7*{_BURN} - 0.4*(T - 1.2)", 1.2, 2.2)
    ),
    "Frank-Kamenetskii stirred tank": _case(
        4, c=(f"1 - c - {_SPARK}", 0.4, 1.6), T=(f"5*{_SPARK} - 1.3*T", 0.5, 4)
    ),
    "Haldane chemostat": _case(
        12, s=(f"0.25*(4 - s) - 2*{_HALDANE}", 0.5, 6), x=(f"{_HALDANE} - 0.25*x", 0.3, 2)
    ),
    "Competitive inhibition": _case(
        8,
        s=(f"0.2 - {_ENZYME}", 0.5, 4),
        i=("-0.35*i", 0.3, 3),
        p=(f"{_ENZYME} - 0.3*p", 0.2, 2),
    ),
    "Beddington-DeAngelis predation": _case(
        12, x=(f"x*(1 - x/6) - {_HUNT}", 0.5, 5), y=(f"0.6*{_HUNT} - 0.5*y", 0.3, 3)
    ),
    "Contois digester": _case(
        12, s=(f"0.2*(5 - s) - 2*{_CONTOIS}", 0.5, 6), x=(f"{_CONTOIS} - 0.2*x", 0.3, 3)
    ),
    "Double Monod growth": _case(
        8,
        x=(f"{_GROWTH} - 0.2*x", 0.3, 1.5),
        s=(f"0.2*(4 - s) - 1.5*{_GROWTH}", 1, 5),
        o=(f"0.8*(1 - o) - 0.9*{_GROWTH}", 0.2, 1.5),
    ),
    "Hassell recruitment": _case(
        10, j=("6*a/(1 + 0.7*a)**2.6 - 0.9*j", 0.2, 4), a=("0.6*j - 0.35*a", 0.2, 6)
    ),
    "Feed-forward loop of genes": _case(
        8,
        x=("0.3 - 0.3*x", 0.3, 3),
        y=("1.5*x**2/(1 + x**2) - 0.6*y", 0.2, 2),
        z=("3*x**2/(0.8 + x**2)/(1 + y**3) - z", 0.2, 2),
    ),
    "Wilson-Cowan neurons": _case(
        8,
        e=("1/(1 + exp(2 - 8*e + 7*i)) - e", 0.1, 0.9),
        i=("0.5/(1 + exp(4 - 9*e)) - 0.5*i", 0.1, 0.9),
    ),
    "Projectile with quadratic drag": _case(
        3, u=("-0.08*u*sqrt(u**2 + v**2)", 3, 20), v=("-9.81 - 0.08*v*sqrt(u**2 + v**2)", 2, 20)
    ),
    "Relativistic oscillator": _case(12, x=("p/sqrt(1 + p**2)", 0.5, 3), p=("-x", 0.3, 2)),
    "Holling-Tanner predation": _case(
        20, x=("x*(1 - x/7) - 0.85*x*y/(1 + x)", 1, 6), y=("0.3*y*(1 - 0.8*y/x)", 0.5, 4)
    ),
    "Mankiw-Romer-Weil growth": _case(
        30, k=(f"0.25*{_OUTPUT} - 0.15*k", 0.3, 10), h=(f"0.1*{_OUTPUT} - 0.08*h", 0.3, 10)
    ),
    "Coupled tanks": _case(
        8, a=("1 - 0.8*sqrt(a - b)", 3.5, 8), b=("0.8*sqrt(a - b) - 0.7*sqrt(b)", 0.3, 2)
    ),
    "Shockley diode between capacitors": _case(
        5, v=(f"0.4*(2.5 - v) - {_DIODE}", 1.5, 2.5), w=(f"{_DIODE} - 0.5*w", 0.5, 1.5)
    ),
    "Langmuir-Hinshelwood catalysis": _case(
        8,
        a=(f"0.1 - {_SURFACE}", 0.4, 4),
        b=(f"0.2 - {_SURFACE} - 0.1*b", 0.4, 4),
        p=(f"{_SURFACE} - 0.2*p", 0.2, 2),
    ),
    "Gierer-Meinhardt activator": _case(
        10, a=("0.1 + a**2/(h*(1 + 0.1*a**2)) - a", 0.5, 3), h=("0.6*a**2 - 0.7*h", 0.5, 3)
    ),
    "Epidemic with a wary public": _case(
        20,
        s=("0.05*(1 - s) - 1.6*s*i/(1 + 6*i + 20*q)", 0.5, 1),
        i=("1.6*s*i/(1 + 6*i + 20*q) - 0.3*i", 0.02, 0.3),
        q=("0.1*i - 0.25*q", 0.01, 0.2),
        r=("0.2*i + 0.25*q - 0.05*r", 0.05, 0.5),
    ),
    "Kepler orbit": _case(
        6,
        x=("u", 0.8, 1.3),
        y=("v", 0.1, 0.4),
        u=("-x/(x**2 + y**2)**1.5", 0.05, 0.3),
        v=("-y/(x**2 + y**2)**1.5", 0.8, 1.05),
    ),
}
