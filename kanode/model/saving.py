"""A model as a record of arrays and JSON, and back. This fixes the format."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from kanode.data.grid import Grid
from kanode.dynamics.field import Known, Scaling
from kanode.errors import KanodeError
from kanode.model.findings import Findings, as_trees, from_trees
from kanode.model.result import FitResult, RunKey
from kanode.networks.kan import KAN
from kanode.networks.mlp import MLP
from kanode.networks.writing import own_obstacle
from kanode.records import Record

_NETWORKS: dict[str, Any] = {"KAN": KAN, "MLP": MLP}
_OPTIONS = (
    "names",
    "input_names",
    "learned",
    "time_dependent",
    "complex_states",
    "arguments",
    "interpolate",
)
_WEIGHTS = "weights/"


def to_record(model: Any) -> Record:
    if change := own_obstacle(model):
        raise KanodeError(
            f"The model {change}, which is code and cannot be saved. Put that code in its network "
            "or its known term, or keep the weights alone with model.state_dict()."
        )
    arrays = {_WEIGHTS + name: each.cpu().numpy() for name, each in model.state_dict().items()}
    if model.scaling:
        arrays |= model.scaling._asdict()
    if model.seen is not None:
        arrays["seen"] = model.seen
    if model.starts is not None:
        arrays["starts"] = model.to_real(model.starts)

    network = None
    if _follows_from_settings(model.network):
        network = {"kind": type(model.network).__name__, "settings": model.network.settings}
    elif model.network is not None:
        network = {"kind": "foreign"}
    details = {
        "options": {name: getattr(model, name) for name in _OPTIONS},
        "network": network,
        "formulas": as_trees(model.formulas) if model.physics else None,
        "constants": list(model.constants),
        "torch_term": model.torch_term is not None,
        "grid": asdict(model.grid) if model.grid else None,
        "named": model.named,
        "hidden": model.hidden,
        "runs": model.result.runs,
        "findings": model.findings.to_json(),
    }
    return Record(arrays, {"model": details})


def _follows_from_settings(network: Any) -> bool:
    """Whether it is one of our networks as it was built. An edited one is the user's own code."""
    if type(network) not in _NETWORKS.values() or any(map(own_obstacle, network.modules())):
        return False

    def form(each: nn.Module) -> list[Any]:
        shapes: list[Any] = [(name, weight.shape) for name, weight in each.state_dict().items()]
        shapes.append(len([*each.parameters()]))  # A layer that is used twice counts once.
        return shapes + [getattr(part, "basis", None) for part in each.modules()]

    try:
        return form(type(network)(**network.settings)) == form(network)
    except KanodeError:
        return False


def from_record(
    model_class: Any, record: Record, network: nn.Module | None = None, known: Known | None = None
) -> Any:
    if "model" not in record.details:
        raise KanodeError("it holds no model; it may be a stored run of the paper's.")
    try:
        return _rebuild(model_class, record, network, known)
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RuntimeError,
    ) as error:
        cause = " ".join(repr(error).split())[:200]
        raise KanodeError(
            f"its description is damaged, or does not fit its weights ({cause})."
        ) from None


def _rebuild(model_class: Any, record: Record, network: nn.Module | None, known: Any) -> Any:
    arrays, saved = record.arrays, record.details["model"]
    if saved["torch_term"] and not callable(known):
        raise KanodeError("its known term is torch code, which is not saved. Pass it as known=.")
    if not saved["torch_term"]:
        if known is not None:
            raise KanodeError("it has no known term in torch code, so leave out known=.")
        known = from_trees(saved["formulas"]) if saved["formulas"] else None
    scaled = "shift" in arrays
    model = model_class(
        _network(saved["network"], network, sum(array.size for array in arrays.values())),
        known=known,
        constants=dict.fromkeys(saved["constants"], 1.0),
        grid=Grid(**saved["grid"]) if saved["grid"] else None,
        scaling=Scaling(*(arrays[name] for name in Scaling._fields)) if scaled else None,
        **saved["options"],
    )
    weights = {name: array for name, array in arrays.items() if name.startswith(_WEIGHTS)}
    model.load_state_dict(
        {name.removeprefix(_WEIGHTS): torch.tensor(array) for name, array in weights.items()}
    )
    model.named = saved["named"]
    model.result = FitResult(
        starts=model.from_real(arrays["starts"]) if "starts" in arrays else None,
        runs=tuple(RunKey(*key) for key in saved.get("runs", ())),  # Version 1 did not say.
        seen=arrays.get("seen"),
        hidden=tuple(saved["hidden"]),
        findings=Findings.from_json(saved["findings"]),
    )
    return model


def _network(saved: Any, given: nn.Module | None, stored_numbers: int) -> nn.Module | None:
    if saved is not None and saved["kind"] == "foreign":
        if given is None:
            raise KanodeError("its network is your own code, which is not saved. Pass network=.")
        return given
    if given is not None:
        raise KanodeError("it has no network of your own, so leave out network=.")
    if saved is None:
        return None
    settings = saved["settings"]
    edges = sum(abs(a * b) for a, b in pairwise(map(int, settings["widths"])))
    if edges * int(settings.get("grid", 1)) > stored_numbers:  # Before memory is spent on it.
        raise ValueError("the network is larger than the file")
    return _NETWORKS[saved["kind"]](**settings)
