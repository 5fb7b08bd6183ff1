"""The right-hand side of an ODE: known physics plus a learned term."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from kanode.data.grid import Grid
from kanode.data.trajectory import Array, check_distinct, numbered
from kanode.dynamics.algebra import Algebra, TorchAlgebra, Value, called, like_parameters
from kanode.dynamics.inputs import INTERPOLATIONS, input_cubics
from kanode.dynamics.variables import Meaning, Variables, meanings_of, variables_in
from kanode.errors import KanodeError, check_choice
from kanode.networks.writing import writes_itself
lazy from kanode.dynamics.physics import Physics

Known = Mapping[str, Any] | str | Callable[[Tensor, Tensor], Tensor]
LARGEST_SHORT_TIME = 1000.0  # Up to here, float32 rounds a time by less than 1e-4.


class Scaling(NamedTuple):
    """The network sees (argument - shift) / spread, and its output is multiplied by rate.

    Its arguments are the states, then the inputs, then the time.
    """

    shift: Array
    spread: Array
    rate: Array


@writes_itself("forward", "rates", "learned_terms", "network_arguments")
class Field(nn.Module):
    """du/dt as a function of the time, the state and the inputs. `ODEModel` has the arguments.

    Inside, a state is real and flat. It has one *channel* for each name, or two if it is complex
    (all the real parts come first), and each channel has one number for each cell of the grid.
    """

    def __init__(
        self,
        network: nn.Module | None = None,
        *,
        known: Known | None = None,
        constants: Mapping[str, float] | None = None,
        names: Sequence[str] | None = None,
        input_names: Sequence[str] | None = None,
        learned: Sequence[str] | None = None,
        arguments: Sequence[str] | None = None,
        time_dependent: bool = False,
        interpolate: str | Mapping[str, str] = "auto",
        grid: Grid | None = None,
        complex_states: bool = False,
        scaling: Scaling | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(network, nn.Module) and (network is not None or not known):
            raise KanodeError("A model needs a network (a torch module), known physics, or both.")
        if not (callable(known) or isinstance(known, Mapping | str | None)):
            raise KanodeError('known must map states to formulas, such as {"x": "-k*x"}.')
        names, input_names, learned, arguments = (
            [each] if isinstance(each, str) else None if each is None else list(each)
            for each in (names, input_names, learned, arguments)
        )
        self.network, self.grid, self.scaling = network, grid, scaling
        self.time_dependent, self.complex_states = time_dependent, complex_states
        self.learned, self.arguments = learned, arguments
        self.interpolate = interpolate if isinstance(interpolate, str) else dict(interpolate)
        self._trained: list[nn.Parameter] | None = None
        self.torch_term = known if callable(known) else None

        formulas = None if callable(known) else known
        if isinstance(formulas, str):
            formulas = {(names or ["u"])[0]: formulas}
        names = names or list(formulas or [])
        # Until it is given names, a model takes them from its network, and later from its data.
        self.named = bool(names)
        widths = getattr(network, "widths", [0, 0])
        self.names = list(names) or numbered("u", widths[-1] // (1 + complex_states))
        spare = 0 if formulas or arguments else max(0, widths[0] - self.channels - time_dependent)
        self.input_names = numbered("input", spare) if input_names is None else list(input_names)

        self.physics: Physics | None = None
        if formulas or constants:
            self.physics = Physics(
                formulas or {}, self.names, self.input_names, constants or {}, grid, complex_states
            )
        if arguments is not None:
            self.time_dependent = Meaning("time") in self.argument_meanings
        self.check_shape()

    @property
    def channels(self) -> int:
        return len(self.names) * (1 + self.complex_states)

    @property
    def cells(self) -> int:
        return self.grid.cells if self.grid else 1

    @property
    def learned_channels(self) -> list[int]:
        """The channels whose rates the network adds to."""
        if self.learned is None:
            return list(range(self.channels))
        real = [self.names.index(name) for name in self.learned]
        return real + [i + len(self.names) for i in real if self.complex_states]

    @property
    def uses_time(self) -> bool:
        return self.time_dependent or bool(self.physics and self.physics.uses_time)

    @property
    def is_bare_network(self) -> bool:
        """Whether the network maps the whole state straight to its rate."""
        extras = (
            self.physics,
            self.grid,
            self.scaling,
            self.learned,
            self.arguments,
            self.input_names,
        )
        return self.network is not None and not any(extras) and not self.time_dependent

    @property
    def argument_meanings(self) -> list[Meaning]:
        """What the network sees. By default that is the states, the inputs and any time."""
        if self.arguments is None:
            states = [Meaning("state", i) for i in range(self.channels)]
            inputs = [Meaning("input", i) for i in range(len(self.input_names))]
            return states + inputs + [Meaning("time")] * self.time_dependent
        meanings = meanings_of(self.names, self.input_names, self.grid)
        for name in self.arguments:
            check_choice("Each of the network's arguments", name, meanings)
        chosen, count = [meanings[name] for name in self.arguments], len(self.names)
        imaginary = [m._replace(number=m.number + count) for m in chosen if m.kind == "state"]
        return chosen + imaginary * self.complex_states

    def check_shape(self) -> None:
        check_distinct(self.names + self.input_names)
        if strangers := sorted(set(self.learned or []) - set(self.names)):
            raise KanodeError(f"learned names {strangers[0]!r}, but the states are {self.names}.")
        by_name = {} if isinstance(self.interpolate, str) else self.interpolate
        for how in by_name.values() if by_name else [self.interpolate or "auto"]:
            check_choice("interpolate", how, INTERPOLATIONS)
        if self.named and (strangers := sorted(set(by_name) - set(self.input_names))):
            raise KanodeError(
                f"interpolate names {strangers[0]!r}, but the inputs are {self.input_names}."
            )
        arguments = len(self.argument_meanings)
        widths = getattr(self.network, "widths", None)
        if widths and (widths[0], widths[-1]) != (arguments, len(self.learned_channels)):
            raise KanodeError(
                f"The network has {widths[0]} inputs and {widths[-1]} outputs, but these states "
                f"and inputs need {arguments} and {len(self.learned_channels)}."
            )

    def rates(
        self, algebra: Algebra, states: list[Value], inputs: list[Value], time: Value
    ) -> list[Value]:
        """The rate of each channel, apart from any known term that is written in torch."""
        variables = variables_in(algebra, self.grid, states, inputs, time)
        rates = self.physics.rates(algebra, variables) if self.physics else {}
        if self.network is not None:
            terms = self.learned_terms(algebra, self.network, self.network_arguments(variables))
            if len(terms) != len(self.learned_channels):
                wanted = len(self.learned_channels)
                raise KanodeError(f"The network gives {len(terms)} rates, but {wanted} are needed.")
            for i, term in zip(self.learned_channels, terms, strict=True):
                rates[i] = algebra.apply("add", rates[i], term) if i in rates else term
        whole = [rates[i] if i in rates else algebra.number(0.0) for i in range(self.channels)]
        if self.grid and "dirichlet" in self.grid.ends:
            moving = algebra.profile(self.grid.moving)
            return [algebra.apply("mul", rate, moving) for rate in whole]
        return whole

    def network_arguments(self, variables: Variables) -> list[Value]:
        return [variables(meaning) for meaning in self.argument_meanings]

    def learned_terms(
        self, algebra: Algebra, network: nn.Module, arguments: list[Value]
    ) -> list[Value]:
        """The network's outputs, in the user's units."""
        if self.scaling is None:
            return algebra.network(network, arguments)

        def each(operation: str, values: list[Value], numbers: Array) -> list[Value]:
            pairs = zip(values, numbers.tolist(), strict=True)
            return [algebra.apply(operation, value, algebra.number(by)) for value, by in pairs]

        shift, spread, rate = self.scaling
        scaled = each("mul", each("add", arguments, -shift), 1 / spread)
        return each("mul", algebra.network(network, scaled), rate)

    def forward(self, t: Tensor | float, u: Tensor, inputs: Tensor | None = None) -> Tensor:
        """du/dt for a real, flat state. This is the signature that torchdiffeq calls."""
        if self.network is not None and self.is_bare_network:
            rate = called(self.network, u)
        else:
            states, drives, time = self.split(t, u, inputs)
            rate = torch.cat(self.rates(TorchAlgebra(states[0]), states, drives, time), dim=-1)
        if self.torch_term is None:
            return rate
        own = self.torch_term_state(u)
        term = self.torch_term(_time_for(t, own.real), own)
        if self.complex_states:
            term = torch.cat([term.real, term.imag], dim=-1)
        return rate + (
            term * u.new_tensor(self.grid.moving).tile(self.channels) if self.grid else term
        )

    def torch_term_state(self, u: Tensor) -> Tensor:
        """The state as a known term in torch gets it: in the model's type, and complex if it is."""
        own = u.to(like_parameters(self, u).dtype)
        return torch.complex(*own.chunk(2, dim=-1)) if self.complex_states else own

    def split(
        self, t: Tensor | float, u: Tensor, inputs: Tensor | None
    ) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Each channel, each input and the time, as tensors of the shape (..., cells)."""
        states = list(u.unflatten(-1, (self.channels, self.cells)).unbind(-2))
        time = torch.as_tensor(t, dtype=u.dtype).to(u.device)[..., None]
        given = [] if inputs is None else inputs[..., None].unbind(-2)
        *drives, time = (value.expand_as(states[0]) for value in (*given, time))
        return states, drives, time

    def landmarks(self) -> list[float]:
        """Times that no step of a solver should jump over."""
        return self.physics.landmarks() if self.physics and self.physics.uses_time else []

    def input_cubics(self, t: Array, inputs: Array) -> Array:
        """The inputs between their samples, as this field takes them. See `input_cubics`."""
        how = self.interpolate
        each = [how if isinstance(how, str) else how.get(name, "auto") for name in self.input_names]
        return input_cubics(t, inputs, each)

    def to_real(self, states: Array) -> Array:
        """The user's states in the real form that the engines use."""
        if np.iscomplexobj(states) and not self.complex_states:
            raise KanodeError("The states are complex: build the model with complex_states=True.")
        if not self.complex_states:
            return states
        return np.concatenate([states.real, np.where(np.isnan(states), np.nan, states.imag)], -1)

    def from_real(self, states: Array) -> Array:
        if not self.complex_states:
            return states
        real, imaginary = np.split(states, 2, axis=-1)
        return real + 1j * imaginary

    def trainable(self) -> list[nn.Parameter]:
        if self._trained is not None:
            return self._trained
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def training_only(self, parameters: list[nn.Parameter]) -> Self:
        """A view of this field, with the same weights, in which just these count as trainable."""
        view = copy.copy(self)
        view._trained = parameters
        return view

    def weight_mask(self) -> Array:
        """For each trainable number, whether it is the network's, and not a physical constant."""
        network = set(self.network.parameters()) if self.network is not None else set()
        parts = [np.full(each.numel(), each in network) for each in self.trainable()]
        return np.concatenate([np.empty(0, bool), *parts])

    def get_vector(self) -> Array:
        """The trainable parameters, end to end."""
        parts = [each.detach().cpu().double().numpy().ravel() for each in self.trainable()]
        return np.concatenate([np.empty(0), *parts])

    @torch.no_grad()
    def set_vector(self, vector: Array | Tensor) -> None:
        parameters = self.trainable()
        whole = vector if isinstance(vector, Tensor) else torch.tensor(vector)
        parts = whole.split([each.numel() for each in parameters] or [0])
        for parameter, part in zip(parameters, parts, strict=False):
            parameter.copy_(part.view_as(parameter))


def _time_for(t: Tensor | float, u: Tensor) -> Tensor:
    """The time in the type of the state, unless it is too large for that to tell moments apart."""
    if isinstance(t, Tensor) and t.dtype == u.dtype:
        return t
    time = torch.as_tensor(t, dtype=torch.float64)
    return time.to(u.dtype) if time.abs().max() < LARGEST_SHORT_TIME else time
