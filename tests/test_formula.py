"""Formulas are read without running code, and survive being written and read again."""

import json

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from kanode import KanodeError
from kanode.dynamics import formula
from kanode.dynamics.formula import format_formula, from_tree, parse_formula, quoted, to_tree
from kanode.dynamics.substitution import exponential

x, y, a = sympy.symbols("x y a")
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a*x/(y + x)", -a * x / (y + x)),
        ("x^2 - -y", x**2 + y),
        ("-x**2", -(x**2)),
        ("2^3^2", 512),
        ("x/y/a - x - y", x / (y * a) - x - y),
        ("1/3*x", x / 3),
        ("3e-5*x\n + .5", 3e-5 * x + 0.5),
        ("ln(x) + abs (y) + sin(pi*x)", sympy.log(x) + abs(y) + sympy.sin(sympy.pi * x)),
        ("exp(-5000/x + log(a) - 300)", exponential(-5000 / x + sympy.log(a) - 300)),
        ("1j*x", 1.0 * sympy.I * x),
    ],
)
def test_arithmetic(text, expected):
    assert parse_formula(text) == expected


@pytest.mark.parametrize(
    "name",
    ["S", "I", "E", "N", "gamma", "lambda", "None", "pi", "sin", "µ", "_x", "v0", "e5"]
    + ["conc (mg/L)", "<b>x</b>", "=1+1", "$a$", "a`b", "2", "x y", "#"],
)
def test_any_name_is_a_plain_symbol(name):
    expression = 2 * sympy.Symbol(name) ** 2 - x
    assert parse_formula(f"2*{quoted(name)}^2 - x") == expression
    assert parse_formula(format_formula(expression)) == expression
    assert from_tree(json.loads(json.dumps(to_tree(expression)))) == expression


def test_pi_is_a_column_if_there_is_one():
    assert parse_formula("pi", ["pi"]) == sympy.Symbol("pi")


@pytest.mark.parametrize(
    "text",
    ["open({path!r}, 'w')", "__import__('pathlib').Path({path!r}).touch()", "x.real", "x[0]"]
    + ["(lambda: 1)()", "[x for x in y]", "x if y else a", "'x'", "f'{{x}}'", "x; y", "x = 1"]
    + ["sin(x, y)", "sin(x=1)", "sin(*x)", "x % 2", "x # y", "2 x", "x +", "", "`x", "..."],
)
def test_only_arithmetic_is_read_and_nothing_is_run(text, tmp_path):
    with pytest.raises(KanodeError, match="Cannot read the formula"):
        parse_formula(text.format(path=str(tmp_path / "ran")))
    assert not list(tmp_path.iterdir())


def test_a_saved_tree_holds_no_code():
    assert from_tree("print(1)") == sympy.Symbol("print(1)")
    for tree in (["sympify", "1"], ["Pow", "x"], {"x": 1}, None, [], float("nan"), [["sin"], 1]):
        with pytest.raises(KanodeError):
            from_tree(tree)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x+" * formula.MAX_CHARACTERS + "x", "characters"),
        ("sin(" * 40 + "x" + ")" * 40, "deep"),
        ("(" * 5000 + "x" + ")" * 5000, "nested"),
        ("-" * 10_000 + "x", "deep"),
        ("9^9^9^9", "exponent"),
        ("x^101", "exponent"),
        ("(((9^99)^99)^99)^99", "too large"),
        ("im((x^99)^12)", "exponent"),
        ("exp(99999999999*log(2*x))", "exponent"),
        ("((((1/9)^99)^99)^99)^99", "too large"),
        ("re(x^99*y^99*a^99)", "too high"),
        ("abs(cosh((x + y + a)^60))", "too high"),
        ("x/0", "divides by zero"),
        ("1e999", "finite"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, message):
    with pytest.raises(KanodeError, match=message):
        parse_formula(text)


def test_a_long_sum_is_not_deep():
    assert len(parse_formula(" + ".join(f"c{i}*x^2" for i in range(500))).args) == 500


leaves = st.sampled_from([x, y, sympy.Symbol("I"), sympy.Symbol("a b")]) | st.builds(
    sympy.Float, st.floats(1e-6, 1e3)
)
expressions = st.recursive(
    leaves,
    lambda parts: (
        st.builds(lambda p, q: p - q, parts, parts)
        | st.builds(lambda p, q: p * q / 3, parts, parts)
        | st.builds(lambda p, q: p / (1 + q**2), parts, parts)
        | st.builds(lambda f, p: f(p), st.sampled_from([sympy.tanh, sympy.atan]), parts)
    ),
    max_leaves=6,
)


@seeded
@given(expressions)
def test_round_trips_keep_the_value(expression):
    point = {symbol: 0.3 + 0.4 * len(symbol.name) for symbol in expression.free_symbols}
    expected = pytest.approx(float(expression.xreplace(point)), rel=1e-9, abs=1e-9)
    assert float(parse_formula(format_formula(expression, digits=17)).xreplace(point)) == expected
    assert float(from_tree(json.loads(json.dumps(to_tree(expression)))).xreplace(point)) == expected


@seeded
@given(st.text(min_size=1, max_size=8))
def test_any_text_can_be_a_name(name):
    assert parse_formula(quoted(name)) == sympy.Symbol(name)
