"""Saved models: they come back whole, a failed save harms nothing, and bad files are named."""

import json
import os
import pickle
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from saved_models import FIXTURES, KINDS, TIMES, description, known_in, simulation
from systems import lotka_volterra_run

import kanode
from kanode import KAN, MLP, KanodeError, ODEModel
from kanode.dynamics.formula import quoted
from kanode.paper import store
from kanode.records import FORMAT_VERSION, read_record, write_record

KEPT_MODELS = [path for path in sorted(FIXTURES.glob("*/*.safetensors")) if path.stem != "run"]


@pytest.fixture
def path(tmp_path):
    """A model on disk, with a network, a formula and a scaling."""
    KINDS["known-plus-learned"][0]().save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def reloaded(model, folder, **code):
    model.save(folder / "copy.safetensors")
    return kanode.load(folder / "copy.safetensors", **code)


def rewrite(path, **changes):
    """Change the model's description, in a file that is otherwise sound."""
    record = read_record(path)
    record.details["model"] |= changes
    write_record(path, record)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_survives_whole(kind, tmp_path):
    model = KINDS[kind][0]()
    copy = reloaded(model, tmp_path)
    assert description(copy) == description(model)
    assert copy.grid == model.grid and copy.findings == model.findings
    assert np.array_equal(simulation(copy, kind), simulation(model, kind))


def test_a_fit_and_its_formula_survive_whole(tmp_path):
    t = np.linspace(0, 4, 25)
    data = kanode.Trajectory(t, 3e4 * np.exp(-0.5 * t), names=["mass (kg)"], time_label="hours")
    model = kanode.fit(data, progress=False)
    law = kanode.find_formula(model, data)
    assert model.scaling and law.front and law.findings.standard_errors
    for original in (model, law):
        copy = reloaded(original, tmp_path)
        assert description(copy) == description(original) and str(copy) == str(original)
        assert np.array_equal(copy.simulate([2e4], t[:9]), original.simulate([2e4], t[:9]))


@st.composite
def models(draw):
    text = st.text(min_size=1, max_size=6).filter(lambda name: name not in ("a", "b"))
    names = draw(st.lists(text, min_size=1, max_size=3, unique=True))
    numbers = st.floats(-1e6, 1e6)
    leaves = st.sampled_from([*map(quoted, names), "a", "b", "(2/3)"]) | numbers.map(
        "({!r})".format
    )
    shapes = st.sampled_from(["({} + {})", "{}*{}", "sin({})*{}", "{}/(1 + ({})**2)"])
    formulas = st.recursive(
        leaves, lambda part: st.builds(str.format, shapes, part, part), max_leaves=5
    )
    known = draw(st.dictionaries(st.sampled_from(names), formulas))
    widths = [len(names), *draw(st.lists(st.integers(1, 4), max_size=2)), len(names)]
    start = {"init_scale": 1, "seed": draw(st.integers(0, 99))}
    basis = draw(st.sampled_from(["rbf", "bspline", "mlp", None]))
    assume(known or basis)
    if basis in ("rbf", "bspline"):
        network = KAN(widths, draw(st.integers(2, 6)), basis=basis, **start)
    else:
        network = basis and MLP(widths, **start)
    model = ODEModel(network, known=known, names=names)
    model.set_vector(model.get_vector() * draw(numbers))
    return model


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(models())
def test_any_model_keeps_its_names_weights_and_rates(tmp_path_factory, model):
    copy = reloaded(model, tmp_path_factory.getbasetemp())
    states = np.random.default_rng(0).normal(size=(3, len(model.names)))
    assert (copy.names, copy.constants) == (model.names, model.constants)
    assert np.array_equal(copy.get_vector(), model.get_vector())
    np.testing.assert_allclose(copy.rate(states), model.rate(states), rtol=1e-12)


def own_network(value):
    layer = torch.nn.utils.skip_init(torch.nn.Linear, 2, 2, dtype=torch.float64)
    for parameter in layer.parameters():
        torch.nn.init.constant_(parameter, value)
    return torch.nn.Sequential(layer, torch.nn.Tanh())


def test_your_own_module_is_passed_back_and_gets_its_weights(tmp_path):
    model = ODEModel(own_network(0.1))
    kanode.train(model, lotka_volterra_run(0.3, 4), kanode.Adam(epochs=3), progress=False)
    copy = reloaded(model, tmp_path, network=own_network(0.0))
    assert copy.names == ["x", "y"]
    assert np.array_equal(copy.simulate([1, 1], TIMES[:2]), model.simulate([1, 1], TIMES[:2]))
    with pytest.raises(KanodeError, match="Pass network="):
        reloaded(model, tmp_path)
    with pytest.raises(KanodeError, match="does not fit its weights"):
        reloaded(model, tmp_path, network=torch.nn.Tanh())


def test_a_known_term_in_torch_is_passed_back(tmp_path):
    def decay(t, u):
        return -u

    model = ODEModel(KAN([1, 1], init_scale=1), known=decay)
    assert reloaded(model, tmp_path, known=decay).rate([2.0]) == model.rate([2.0])
    with pytest.raises(KanodeError, match="Pass it as known="):
        reloaded(model, tmp_path)


@pytest.mark.parametrize("name", ["network", "known"])
def test_code_that_the_model_has_no_place_for_is_not_ignored(path, name):
    with pytest.raises(KanodeError, match=f"leave out {name}="):
        kanode.load(path, **{name: own_network(0.0)})


@pytest.mark.parametrize("kept", KEPT_MODELS, ids=lambda kept: f"{kept.parent.name}/{kept.stem}")
def test_files_of_every_format_version_still_open(kept):
    model, expected = kanode.load(kept), json.loads(kept.with_suffix(".json").read_text())
    np.testing.assert_allclose(simulation(model, kept.stem), expected.pop("simulation"), rtol=1e-7)
    assert known_in(description(model), expected) == expected


def test_the_present_format_has_a_fixture_of_each_kind():
    folder = FIXTURES / f"format-{FORMAT_VERSION}"
    assert {kept.stem for kept in folder.glob("*.safetensors")} == {*KINDS, "run"}


@pytest.mark.parametrize("kept", sorted(FIXTURES.glob("*/run.safetensors")))
def test_a_stored_run_still_opens_and_gives_its_loss(kept):
    result = store.from_record(read_record(kept))
    expected = json.loads(kept.with_suffix(".json").read_text())
    assert (result.loss, result.stage.epoch_count) == (expected["loss"], expected["epochs"])
    assert result.stage.loss.min() == pytest.approx(result.loss, rel=1e-6)
    assert kanode.loss(result.model, lotka_volterra_run()) == pytest.approx(result.loss, rel=1e-3)
    with pytest.raises(KanodeError, match="holds no model"):
        kanode.load(kept)


def test_a_kill_during_a_save_leaves_the_old_file(path):
    # The system kills the process at the moment that a file passes the limit on its size.
    script = """if True:
        import resource, signal, sys
        from kanode.records import read_record, write_record
        record = read_record(sys.argv[1])
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        write_record(sys.argv[1], record)
    """
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before
    assert [each.stat().st_size for each in path.parent.glob(".partial-*")] == [500]


@contextmanager
def room_for(size):
    """Writes past this many bytes fail part-way through, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_old_file_and_no_litter(path):
    before, other = path.read_bytes(), ODEModel(KAN([2, 10, 2]))
    with pytest.raises(KanodeError, match="Cannot write .*model.safetensors"), room_for(500):
        other.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_note_that_cannot_be_saved_leaves_the_old_file(path):
    before, model = path.read_bytes(), kanode.load(path)
    model.result = model.result.with_findings(notes={"code": print})
    with pytest.raises(KanodeError, match="only JSON values"):
        model.save(path)
    assert path.read_bytes() == before


def test_saving_again_keeps_links_and_permissions(path):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o600)
    ODEModel(known={"q": "-q"}).save(link)
    assert link.is_symlink() and kanode.load(path).names == ["q"]
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_a_file_is_ever_replaced(path):
    pipe = path.with_name("pipe")
    os.mkfifo(pipe)
    for target in (path.parent, pipe, path / "below-a-file"):
        with pytest.raises(KanodeError, match="Cannot write"):
            kanode.load(path).save(target)
    assert pipe.is_fifo()


def test_a_file_cut_anywhere_is_called_truncated(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(KanodeError, match="model.safetensors is truncated"):
            kanode.load(path)


def test_a_changed_bit_never_gives_another_model(path):
    whole, original = path.read_bytes(), kanode.load(path)
    rng = np.random.default_rng(0)
    for place in range(0, len(whole), 3):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        with suppress(KanodeError):
            model = kanode.load(path)
            assert description(model) == description(original)
            assert np.array_equal(model.get_vector(), original.get_vector())
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    with pytest.raises(KanodeError, match="is damaged"):
        kanode.load(path)


def with_header(header):
    return safetensors.numpy.save({"w": np.zeros(1)}, header and {"kanode": header})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"t,x\n0,1\n1,2\n", "not a kanode file"),
        (with_header(None), "kanode did not write it"),
        (with_header('{"format_version": 99, "checksum": 0}'), "version 99, from a newer kanode"),
        (with_header('{"format_version": "one"}'), "damaged header"),
        (with_header("[1]"), "damaged header"),
        (with_header("[" * 10_000), "damaged header"),
        (with_header('{"format_version": 1, "model": {}}'), "description is damaged"),
    ],
    ids=["text", "foreign", "newer", "no version", "list", "deep", "empty"],
)
def test_a_bad_file_is_named_with_the_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(KanodeError, match=f"model.safetensors.*{cause}"):
        kanode.load(path)


def test_what_is_not_a_file_is_named(tmp_path):
    for wrong, cause in [(tmp_path, "no file"), (tmp_path / "absent", "no file"), (None, "path")]:
        with pytest.raises(KanodeError, match=cause):
            kanode.load(wrong)


@pytest.mark.parametrize("widths", [[4, 10**9, 10**9, 1], [4, float("inf"), 1], [4, 1, 1]])
def test_a_network_that_does_not_match_the_weights_is_refused(path, widths):
    rewrite(path, network={"kind": "KAN", "settings": {"widths": widths, "grid": 3}})
    with pytest.raises(KanodeError, match="does not fit its weights"):
        kanode.load(path)


def test_loading_runs_no_code(path):
    witness = path.with_name("ran")
    code = f"open({str(witness)!r}, 'w')"

    for tree in (["eval", code], ["sympify", code], ["sin", {"call": code}]):
        rewrite(path, formulas={"v": ["Mul", "k", tree]})
        with pytest.raises(KanodeError, match="not a finite number or a known operation"):
            kanode.load(path)

    rewrite(path, formulas={"v": ["sin", code]}, constants=[code])
    assert kanode.load(path).constants == {code: 4.0}  # It is only a strange name.
    assert np.isfinite(simulation(kanode.load(path), "known-plus-learned")).all()

    class Pickled:
        def __reduce__(self):
            return open, (str(witness), "w")

    path.write_bytes(pickle.dumps(Pickled()))
    with pytest.raises(KanodeError, match="not a kanode file"):
        kanode.load(path)
    assert not witness.exists()
