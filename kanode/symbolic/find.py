"""From a trained network to a formula that has been checked against the data."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from kanode.data.trajectory import Data, Trajectory, as_runs
from kanode.errors import KanodeError
from kanode.fitting.coarse import surveys_of
from kanode.fitting.limits import check_limits
from kanode.fitting.network import held_starts
from kanode.fitting.outliers import outlier_cautions, without_outliers
from kanode.model.findings import time_notes
from kanode.model.ode_model import ODEModel
from kanode.networks.mlp import MLP
from kanode.symbolic.conclusion import Conclusion
from kanode.symbolic.doubts import network_doubts
from kanode.symbolic.search import Search
from kanode.training.linearised import one_thread
from kanode.training.scores import simulated_r_squared
lazy from kanode.fitting.fields.fit import find_pde


def find_formula(
    model: ODEModel | None,
    data: Data,
    proposals: Mapping[str, Mapping[str, Sequence[Any]]] | None = None,
    sparse: bool | None = None,
) -> ODEModel:
    """A model whose learned term is replaced by a formula, fitted to the data through the solver.

    Sparse regression on the network, and on the smoothed data, proposes sums of polynomial,
    rational, trigonometric and exponential terms. Each is refitted through the solver, and the
    choice weighs simulated error against size. The result has `equations`, the `front` of the
    best formula of each size, and `findings` with scores, standard errors and cautions.

    If no formula beats noise or a random walk, the learned rates are zero, and
    ``findings.no_law`` says so.

    Args:
        model: The trained model. With None, the search has only the smoothed data to go on.
        data: The runs that the model was trained on.
        proposals: Formulas for the learned term from other searches, by search and by state, as
            `PySR.proposals` gives them. They go through the same refit and choice.
        sparse: Whether to run the sparse regression. By default it runs if nothing is proposed.
    """
    runs = as_runs(data)
    if isinstance(model, ODEModel) and model.network is None:
        return copy.deepcopy(model)  # It is a formula already.
    if runs[0].grid is not None and not (proposals or _is_a_source(model)):
        return find_pde(model, runs)
    runs, outliers = without_outliers(runs)
    base = _checked_copy(model, runs)
    sparse = not proposals if sparse is None else sparse
    with one_thread():
        exact_starts = base.findings.notes.get("exact_starts")
        whole, survey = surveys_of(base, runs, exact_starts, held_starts(base, runs))
        search = Search(base, survey, has_network=model is not None)
        search.run(proposals or {}, sparse)
        law = Conclusion(search).law(whole, sparse)
    findings = law.findings
    network_r2 = None if model is None else simulated_r_squared(base, runs)
    cautions = [*findings.cautions, *outlier_cautions(outliers, runs)]
    if network_r2 is not None and not findings.no_law:
        cautions += network_doubts(findings.r2 or 0, network_r2)
    notes = {**findings.notes, **time_notes(runs)}
    law.result = law.result.with_findings(
        network_r2=network_r2,
        cautions=cautions,
        notes=notes,
        outliers=sorted(outliers + findings.outliers),
    )
    return law


def _is_a_source(model: ODEModel | None) -> bool:
    """Whether a network on a grid sees no derivatives, and so can be read as an ODE's is."""
    return model is not None and getattr(model, "arguments", None) is None


def _checked_copy(model: ODEModel | None, runs: list[Trajectory]) -> ODEModel:
    if model is None:  # A network of zeros stands in, to say that every rate is sought.
        states = len(runs[0].names)
        model = ODEModel(MLP([states + len(runs[0].input_names), states], init_scale=0))
    if not isinstance(model, ODEModel):
        raise KanodeError("find_formula takes a trained ODEModel, and then its data.")
    if model.torch_term is not None or model.complex_states:
        raise KanodeError("find_formula needs real states, and any known term as a formula.")
    base = copy.deepcopy(model)
    base.adopt(runs)
    check_limits(runs, len(base.names))
    if base.time_dependent and "t" in base.names + base.input_names:
        raise KanodeError("In a formula t is the time, so rename the column 't'.")
    return base
