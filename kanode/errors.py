"""The errors and warnings that a user can cause."""

from collections.abc import Collection
from numbers import Integral, Real


class KanodeError(Exception):
    """Something is wrong with the input or the request. The message names the cause."""


class SolveError(KanodeError):
    """A solve blew up or ran out of steps. The message gives the time and a remedy."""


class OutOfSteps(SolveError):
    """A solve reached the solver's limit on steps, which says nothing against the equations."""


class ExtrapolationWarning(UserWarning):
    """A simulation left the range of the data that the model was trained on."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise KanodeError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise KanodeError(f"{name} must be a whole number, at least {least}; got {value!r}.")


def check_positive(name: str, value: object, or_zero: bool = False) -> None:
    finite = isinstance(value, Real) and 0 <= float(value) < float("inf")
    if not finite or (value == 0 and not or_zero):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise KanodeError(f"{name} must be {wanted}; got {value!r}.")
