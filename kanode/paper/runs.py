"""A run is one experiment with one seed. Its settings are its identity, and it leaves a result."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from kanode.data.trajectory import Array
from kanode.model.ode_model import ODEModel
from kanode.paper.keys import settings_of
from kanode.records import Record
from kanode.training.history import History

HISTORY_BINS = 120  # on a linear axis of epochs, and as many again on a logarithmic one


@dataclass(frozen=True, kw_only=True)
class Run(ABC):
    """Subclass this as a frozen dataclass, with a field for every setting that shapes the result.

    A field may be a number, a string, a tuple or a dataclass such as `Adam`. A field that is
    itself a `Run` is done first, and its result is handed to `compute` and `evaluate`.
    """

    seed: int = 0

    in_main_process: ClassVar[bool] = False  # For runs that share something slow to start.

    @property
    @abstractmethod
    def name(self) -> str:
        """A readable path without the seed, such as ``lotka-volterra/kan-10-5``."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """A guess at the CPU seconds. Long runs start first."""

    @abstractmethod
    def compute(self, *earlier: Result) -> Result:
        """Do the experiment. This may happen on another machine, so it writes no file."""

    @abstractmethod
    def evaluate(self, result: Result, *earlier: Result) -> float:
        """Work out ``result.loss`` again from the stored weights or formulas, without training."""

    def obstacle(self) -> str | None:
        """Why this machine cannot compute the run, if it cannot."""
        return None

    @property
    def needs(self) -> list[Run]:
        """The runs among the fields, in order."""
        values = (getattr(self, each.name) for each in fields(self))
        return [value for value in values if isinstance(value, Run)]

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self)

    @property
    def key(self) -> str:
        """The name, the seed and a digest of the settings: other settings give another key."""
        digest = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode()).hexdigest()
        return f"{self.name}-seed{self.seed}-{digest[:10]}"


@dataclass
class Stage:
    """One spell of training: the weights that it kept, a thinned history and exact statistics."""

    record: Record
    epochs: Array
    loss: Array
    test_epochs: Array
    test_loss: Array
    epoch_count: int
    best_epoch: int
    best_loss: float
    last_loss: float
    failed_steps: int
    stopped: str

    @classmethod
    def of(cls, model: ODEModel, history: History) -> Stage:
        """Take a snapshot. If Ctrl-C cut the training short, pass it on: the run is unfinished."""
        if history.stopped == "interrupted":
            raise KeyboardInterrupt
        arrays, details = model.to_record()
        return cls(
            Record({name: np.array(array) for name, array in arrays.items()}, details),
            *thin(np.arange(len(history.loss)), history.loss),
            *thin(history.test_epochs, history.test_loss),
            epoch_count=len(history.loss),
            best_epoch=history.best_epoch,
            best_loss=history.best_loss,
            last_loss=float(history.loss[-1]),
            failed_steps=history.failed_steps,
            stopped=history.stopped,
        )

    @property
    def model(self) -> ODEModel:
        """A new copy of the trained model."""
        return ODEModel.from_record(self.record)


@dataclass
class Result:
    """What a run leaves behind.

    Attributes:
        loss: The number that `Run.evaluate` must give again.
        stages: The spells of training, in order. A search for formulas has none.
        details: Anything that JSON can hold, such as statistics of the whole history.
        arrays: Any further arrays.
        table: A table of numbers and text, such as a front of formulas.
        cpu_seconds: What `Run.compute` took. It is filled in afterwards, unless already set.
        provenance: The processor and library versions. They are filled in afterwards.
    """

    loss: float
    stages: list[Stage] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    table: pd.DataFrame | None = None
    cpu_seconds: float = math.nan
    provenance: dict[str, str] = field(default_factory=dict)

    @property
    def stage(self) -> Stage:
        """The last stage."""
        return self.stages[-1]

    @property
    def model(self) -> ODEModel:
        """A new copy of the last stage's model."""
        return self.stage.model


def thin(epochs: Array, values: Array) -> tuple[Array, Array]:
    """Keep the least and the greatest value in each bin of epochs, so that spikes still show."""
    kept = np.arange(len(values))
    if len(values) > 4 * HISTORY_BINS:
        linear = np.linspace(0, len(values), HISTORY_BINS)
        edges = np.union1d(linear.astype(int), np.geomspace(1, len(values), HISTORY_BINS).round())
        bins = np.split(kept, edges[1:-1].astype(int))
        extremes = [each[pick(values[each])] for each in bins for pick in (np.argmin, np.argmax)]
        kept = np.union1d(extremes, kept[-1:])
    with np.errstate(over="ignore"):
        return epochs[kept].astype(np.int32), values[kept].astype(np.float32)
