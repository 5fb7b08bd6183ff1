"""Build a model in which formulas take the place of a network."""

from collections.abc import Mapping

from sympy import Expr

from kanode.model.ode_model import ODEModel


def with_rates(
    base: ODEModel, rates: Mapping[str, Expr], constants: Mapping[str, float]
) -> ODEModel:
    """The base's known physics plus these rates, with these values for all the constants.

    A learned rate that is left out is zero.
    """
    formulas = base.formulas
    for name in (base.names[channel] for channel in base.learned_channels):
        formulas[name] = formulas.get(name, 0) + rates.get(name, 0)
    return ODEModel(
        known=formulas,
        constants=constants,
        names=base.names,
        input_names=base.input_names,
        interpolate=base.interpolate,
        grid=base.grid,
    )
