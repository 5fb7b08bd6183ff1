"""Equations as LaTeX, for a paper or a notebook, and as MathML, which a browser sets offline.

SymPy's printers read markup into names, so these are our own. A name is only ever text.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from html import escape
from textwrap import wrap
from typing import NamedTuple

import sympy
from sympy import Expr

from kanode.model.printing import (
    DIGITS,
    MOST_STARTS,
    Rates,
    printed_rates,
    run_values,
    start_digits,
)
lazy from kanode.model.ode_model import ODEModel

CAUTION_WIDTH = 70
_SPELT = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau "
_SPELT += "phi chi psi omega Gamma Delta Theta Lambda Xi Sigma Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('MB', 'M')}"
    )
    for name in _SPELT.split()
}
_COMMANDS = {letter: rf"{{\{name}}}" for name, letter in GREEK.items()}
_COMMANDS |= {each: "\\" + each for each in "#$%&_{} "}
_COMMANDS |= {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "-": r"\text{-}"}
_COMMANDS |= {"µ": r"{\mu}", "°": r"{}^{\circ}", "−": "-", "×": r"\times ", "π": r"{\pi}"}
_COMMANDS |= {"·": r"\,", "∂": r"\partial ", "<": r"{<}", ">": r"{>}", "'": r"\text{'}"}


class Notation(NamedTuple):
    """How to write each kind of part. The strings are formats for parts that are written."""

    letter: Callable[[str], str]
    word: Callable[[str], str]
    number: str
    operator: Callable[[str], str]
    fraction: str
    power: str
    subscript: str
    root: str
    brackets: str
    bars: str


def _latex_text(text: str) -> str:
    spelt = "".join(_COMMANDS.get(each, each) for each in text if each.isprintable())
    return re.sub(r"[^\0-\x7f]+(?:\\ [^\0-\x7f]+)*", r"\\text{\g<0>}", spelt)


LATEX = Notation(
    letter=_latex_text,
    word=lambda text: rf"\mathrm{{{_latex_text(text)}}}",
    number="{}",
    operator=lambda sign: _latex_text(sign) if sign == "·" else f" {_latex_text(sign).strip()} ",
    fraction=r"\frac{{{}}}{{{}}}",
    power="{{{}}}^{{{}}}",
    subscript="{}_{{{}}}",
    root=r"\sqrt{{{}}}",
    brackets=r"\left({}\right)",
    bars=r"\left|{}\right|",
)
MATHML = Notation(
    letter=lambda text: f"<mi>{escape(text)}</mi>",
    word=lambda text: f"<mtext>{escape(text)}</mtext>",
    number="<mn>{}</mn>",
    operator=lambda sign: '<mspace width="0.2em"></mspace>' if sign == "·" else f"<mo>{sign}</mo>",
    fraction="<mfrac><mrow>{}</mrow><mrow>{}</mrow></mfrac>",
    power="<msup><mrow>{}</mrow><mrow>{}</mrow></msup>",
    subscript="<msub>{}{}</msub>",
    root="<msqrt>{}</msqrt>",
    brackets="<mrow><mo>(</mo>{}<mo>)</mo></mrow>",
    bars="<mrow><mo>|</mo>{}<mo>|</mo></mrow>",
)
_FUNCTIONS = {"Heaviside": "step", "Min": "min", "Max": "max", "conjugate": "conj"}


class Typesetter(NamedTuple):
    notation: Notation
    digits: int
    constants: Collection[str] = ()  # These come first in a product.
    stand_ins: Mapping[str, str] = frozendict()  # For names that are too long.

    def name(self, name: str) -> str:
        """One letter is italic, `beta` is Greek, and `k1` and `u_xx` have subscripts."""
        write, name = self.notation, self.stand_ins.get(name, name)
        match = re.fullmatch(r"([A-Za-zΑ-ω]+)(?:([0-9]+)|_([a-z]+))", name)
        if match and (len(match[1]) == 1 or match[1] in GREEK):
            below = write.number.format(match[2]) if match[2] else self.name(match[3])
            return write.subscript.format(self.name(match[1]), below)
        # Brackets keep a name like `tank 1` or `a+b` from reading as a formula.
        name = GREEK.get(name, name) if name.isidentifier() else f"[{name}]"
        return (write.letter if len(name) == 1 and name.isalpha() else write.word)(name)

    def number(self, value: float) -> str:
        write = self.notation
        mantissa, _, exponent = f"{abs(value):.{self.digits}g}".partition("e")
        text = write.operator("−") * (value < 0) + write.number.format(mantissa)
        if not exponent:
            return text
        return (
            text + write.operator("×") + write.power.format(*map(self.number, (10, int(exponent))))
        )

    def derivative(self, name: str, partial: bool) -> str:
        write = self.notation
        d = write.word("∂" if partial else "d")
        above = d + write.operator("·") * (len(name) > 1) + self.name(name)
        return write.fraction.format(above, d + write.letter("t"))

    def terms(self, formula: Expr) -> list[str]:
        """The terms of a sum, each with its sign."""
        written: list[str] = []
        for term in formula.as_ordered_terms() if formula.is_Add else [formula]:
            factors = list(sympy.Mul.make_args(term))
            if negative := bool(factors[0].is_Number and factors[0] < 0):
                factors[0] = -factors[0]
            sign = self.notation.operator("−" if negative else "+") * bool(negative or written)
            written.append(sign + self.product(factors))
        return written

    def whole(self, formula: Expr) -> str:
        return "".join(self.terms(formula))

    def product(self, factors: list[Expr]) -> str:
        divides = [each.is_Pow and each.exp.could_extract_minus_sign() for each in factors]
        above, below = [], []
        for each, divisor in zip(factors, divides, strict=True):
            if divisor:
                below.append(each.base**-each.exp)
            elif each.is_Rational:
                above += [sympy.Integer(each.p)] * (each.p != 1)
                below += [sympy.Integer(each.q)] * (each.q != 1)
            else:
                above.append(each)
        above.sort(key=lambda each: (not each.is_Number, str(each) not in self.constants))
        above = above or [sympy.S.One]
        if not below:
            return self.notation.operator("·").join(map(self.factor, above))
        sides = (self.whole(s[0]) if len(s) == 1 else self.product(s) for s in (above, below))
        return self.notation.fraction.format(*sides)

    def factor(self, part: Expr) -> str:
        write = self.notation
        if part.is_Symbol:
            return self.name(part.name)
        if part.is_Integer or part.is_Float:
            return self.number(float(part))
        if part.is_Atom and not part.is_Number:
            return write.letter({sympy.pi: "π", sympy.E: "e", sympy.I: "i"}.get(part, "?"))
        if part.is_Pow and part.exp == sympy.S.Half:
            return write.root.format(self.whole(part.base))
        if part.is_Pow:
            base = self.whole(part.base)
            base = base if part.base.is_Symbol else write.brackets.format(base)
            return write.power.format(base, self.whole(part.exp))
        if isinstance(part, sympy.Abs):
            return write.bars.format(self.whole(part.args[0]))
        if part.is_Add or part.is_Mul:
            return write.brackets.format(self.whole(part))
        name = type(part).__name__
        arguments = map(self.whole, part.args[: 1 if name == "Heaviside" else None])
        inside = write.brackets.format(write.operator(",").join(arguments))
        return write.word(_FUNCTIONS.get(name, name)) + inside


def typeset_equations(
    model: ODEModel,
    notation: Notation,
    rates: Rates | None = None,
    least: int = DIGITS,
    stand_ins: Mapping[str, str] = frozendict(),
) -> list[list[str]]:
    """For each equation, its left side and then its terms. A line may break between those."""
    rates, digits = printed_rates(model, rates, least)
    write = Typesetter(notation, digits, list(model.constants), stand_ins)
    return [
        [write.derivative(name, bool(model.grid)), *write.terms(rate)]
        for name, rate in rates.items()
    ]


def notebook_latex(model: ODEModel) -> str:
    """What Jupyter shows: `to_latex`, with the cautions under it."""
    lines = [line for each in model.findings.cautions for line in wrap(each, CAUTION_WIDTH)]
    cautions = "".join(rf" \\ {{\small {LATEX.word(line)}}}" for line in lines)
    return rf"$$\begin{{array}}{{l}} {to_latex(model)}{cautions} \end{{array}}$$"


def to_latex(model: ODEModel) -> str:
    """The equations and the fitted starts, as an `aligned` environment of amsmath."""
    lines = [f"{left} &= {''.join(terms)}" for left, *terms in typeset_equations(model, LATEX)]
    write, runs = Typesetter(LATEX, start_digits(model)), run_values(model)
    for number, (time, start, constants) in enumerate(runs[:MOST_STARTS], 1):
        when = "t_0" if time is None else f"{time:.15g}"
        values = [f"{write.name(name)}({when}) = {write.number(x)}" for name, x in start.items()]
        values += [f"{write.name(name)} = {write.number(x)}" for name, x in constants.items()]
        label = rf"\text{{{f'run {number}' if runs[1:] else 'start'}:}}"
        lines.append(rf"{label} &\quad " + r",\quad ".join(values))
    body = " \\\\\n".join(re.sub(" +", " ", line) for line in lines)
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
