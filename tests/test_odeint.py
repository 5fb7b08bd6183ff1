"""`kanode.odeint` against torchdiffeq, exact solutions and finite differences."""

import numpy as np
import pytest
import torch
import torchdiffeq

import kanode
from kanode import KAN, MLP, Grid, KanodeError, ODEModel, odeint

T = torch.linspace(0, 1, 5, dtype=torch.float64)
TIGHT = {"rtol": 1e-11, "atol": 1e-12}
MODELS = {
    "kan": lambda: ODEModel(KAN([3, 8, 3], init_scale=0.5)),
    "products": lambda: ODEModel(KAN([3, 4, 3], multiply=[2, 3], init_scale=0.5)),
    "mlp": lambda: ODEModel(MLP([3, 5, 3], init_scale=1)),
    "formula": lambda: ODEModel(known={"x": "-a*x*y", "y": "sin(b*t) - y", "z": "x"}),
    "grid": lambda: ODEModel(KAN([1, 1], init_scale=0.5), known="D*u_xx/90", grid=Grid(0, 1, 3)),
}


def starts(*shape):
    generator = torch.Generator().manual_seed(0)
    return torch.rand(*shape, generator=generator, dtype=torch.float64).requires_grad_()


def with_gradients(solve, model, y0, t=T, **options):
    y = solve(model, y0, t, **TIGHT, **options)
    loss = (y.sin() * torch.arange(y.numel()).view_as(y)).sum()
    return y, *torch.autograd.grad(loss, [y0, *model.parameters()])


def assert_as_torchdiffeq(model, y0, t=T, **options):
    ours, theirs = (
        with_gradients(f, model, y0, t, **options) for f in (odeint, torchdiffeq.odeint)
    )
    for these, those in zip(ours, theirs, strict=True):
        assert these.shape == those.shape and (these - those).norm() <= 1e-6 * those.norm()


@pytest.mark.parametrize("batch", [(), (4,), (2, 3)])
@pytest.mark.parametrize("name", MODELS)
def test_states_and_gradients_are_those_of_torchdiffeq(name, batch):
    model = MODELS[name]()
    assert model.engine().name == "compiled"
    assert_as_torchdiffeq(model, starts(*batch, 3))


def test_gradcheck():
    model = ODEModel(KAN([2, 2, 2], grid=2, init_scale=0.5))

    def solve(y0, *_):  # gradcheck nudges the weights in place.
        return odeint(model, y0, T, **TIGHT)

    assert torch.autograd.gradcheck(solve, (starts(2, 2), *model.parameters()))


def test_two_solves_before_one_backward_keep_their_own_weights_and_starts():
    model, y0 = MODELS["kan"](), starts(2, 3)
    gradients = []
    for solve in (odeint, torchdiffeq.odeint):
        middle = solve(model, y0, T, **TIGHT)[-1]
        loss = (
            solve(model, middle, T, **TIGHT).sum() + solve(model, 2 * y0[:1], T[:3], **TIGHT).sum()
        )
        gradients.append(torch.autograd.grad(loss, [y0, *model.parameters()]))
    for ours, theirs in zip(*gradients, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-7)


def test_edits_between_calls_are_seen():
    model, y0 = MODELS["kan"](), starts(3)
    first, second = model.network.layers
    for edit in [
        lambda: first.swish_weight.data.mul_(2),
        lambda: setattr(second, "multiply", 2),
        lambda: model.network.layers.append(KAN([3, 3], 7, init_scale=1).layers[0]),
        lambda: first.register_forward_hook(lambda _, __, out: -out),
    ]:
        odeint(model, y0, T)
        edit()
        assert_as_torchdiffeq(model, y0)


def test_a_torch_optimiser_fits_a_float32_network_with_a_frozen_layer():
    network = KAN([1, 3, 1], init_scale=0.3).float()
    network.layers[0].requires_grad_(False)
    t, y0 = torch.linspace(0, 1, 8), torch.ones(1)
    optimiser = torch.optim.Adam(network.layers[1].parameters(), 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        loss = (odeint(network, y0, t)[:, 0] - (-t).exp()).abs().mean()
        loss.backward()
        optimiser.step()
    assert loss.dtype == torch.float32 and loss < 0.03
    assert network.layers[0].swish_weight.grad is None


def test_what_the_compiled_engine_cannot_do_is_left_to_torchdiffeq():
    model, y0 = MODELS["formula"](), starts(2, 3)
    assert_as_torchdiffeq(model, y0, T.flip(0))
    assert_as_torchdiffeq(model, y0, method="rk4", options={"step_size": 0.1})
    t = T.clone().requires_grad_()
    end = odeint(lambda t, y: -y, y0, t, **TIGHT)[-1].sum()
    assert torch.autograd.grad(end, t)[0][-1].item() == pytest.approx(-end.item(), rel=1e-6)


@pytest.mark.parametrize("hooked", [False, True])
def test_inputs_drive_the_whole_batch(hooked):
    model = ODEModel(known="k*force", input_names=["force"], constants={"k": 2})
    if hooked:
        model.register_forward_hook(lambda *_: None)
    y0 = starts(3, 1)
    y = odeint(model, y0, T, inputs=T)
    torch.testing.assert_close(y, y0 + T[:, None, None] ** 2, rtol=1e-6, atol=1e-8)
    assert torch.autograd.grad(y[-1].sum(), model.parameters())[0].item() == pytest.approx(1.5)


def test_complex_states_stiffness_and_a_moving_step():
    spin = ODEModel(known={"z": "1j*z"}, complex_states=True)
    z = odeint(spin, torch.ones(1, dtype=torch.complex128), T, **TIGHT)
    torch.testing.assert_close(z[:, 0], (1j * T).exp())
    stiff = ODEModel(known="1e9*(c - u)", constants={"c": 3})
    end = odeint(stiff, starts(1), T)[-1]
    assert torch.autograd.grad(end, stiff.parameters())[0].item() == pytest.approx(1, rel=1e-5)
    dose = ODEModel(known="2*step(t - when)", constants={"when": 0.4})
    end = odeint(dose, starts(1), T)[-1]
    assert torch.autograd.grad(end, dose.parameters())[0].item() == pytest.approx(-2, rel=1e-3)


@pytest.mark.parametrize(
    ("y0", "t", "options", "cause"),
    [
        (np.ones(3), T, {}, "must be a tensor"),
        (torch.ones(2), T, {}, "must hold 3 states"),
        (torch.ones(3), [0, 2, 1, 3], {}, "backwards"),
        (torch.ones(3), T, {"inputs": T}, "inputs="),
        (torch.ones(3), T, {"rtol": -1}, "rtol"),
    ],
)
def test_mistakes_are_named(y0, t, options, cause):
    with pytest.raises(KanodeError, match=cause):
        odeint(MODELS["kan"](), y0, t, **options)


@pytest.mark.parametrize("func", [ODEModel(known="u**2"), lambda t, y: y**2])
def test_a_blow_up_is_a_solve_error(func):
    with pytest.raises(kanode.SolveError, match="blew up"):
        odeint(func, torch.ones(1), [0, 2], rtol=1e-4)
