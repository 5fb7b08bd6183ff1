"""The whole way from measurements to a formula: `fit`, and then `find_formula`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kanode.data.trajectory import Data
from kanode.errors import KanodeError
from kanode.fitting.fit import fit
from kanode.model.ode_model import ODEModel
from kanode.symbolic.find import find_formula


class Discovery(NamedTuple):
    model: ODEModel  # What `fit` returned.
    law: ODEModel | None = None  # None if the model is a formula already, or the search failed.
    failure: str = ""  # Why it failed.

    @property
    def formula(self) -> ODEModel:
        """The model as a formula, whichever step gave it."""
        if self.failure:
            raise KanodeError(self.failure)
        return self.model if self.law is None else self.law


def discover(
    data: Data, after_fit: Callable[[ODEModel], object] | None = None, **options: Any
) -> Discovery:
    """Fit with these options, and replace any network by a formula.

    A search that fails does not lose the fit, and `after_fit` can save it before the search.
    """
    model = fit(data, **options)
    if after_fit:
        after_fit(model)
    if model.network is None:
        return Discovery(model)
    try:
        return Discovery(model, find_formula(model, data))
    except KanodeError as error:
        return Discovery(model, failure=str(error))
