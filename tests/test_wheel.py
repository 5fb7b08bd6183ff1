"""A built wheel works on its own: in another environment, from a folder outside the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile

import pytest
from documents import ROOT, code_blocks
from kernels import copy_kernels

from kanode.paper.lotka_volterra.scaling import table1_runs
from kanode.paper.store import Store


def output_of(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The source archive, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    output_of(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


@pytest.fixture(scope="module")
def installed(dist, tmp_path_factory):
    """A new environment with the wheel, which borrows its dependencies from this one."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", home / "bin/python"
    output_of(*pip, "install", "--no-deps", "--no-index", *dist.glob("*.whl"))
    # A folder that a .pth file names has its own .pth files ignored, so the checkout stays unseen.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    copy_kernels(packages, home / "cache")
    return home


@pytest.fixture
def run(installed, tmp_path):
    def run(program, *arguments):
        program, cache = installed / "bin" / program, str(installed / "cache")
        return output_of(program, *arguments, cwd=tmp_path, NUMBA_CACHE_DIR=cache)

    return run


def test_the_archives_hold_the_package_and_no_stored_runs(dist):
    files = (path for path in (ROOT / "kanode").rglob("*") if path.is_file())
    sources = {path.relative_to(ROOT).as_posix() for path in files}
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {name for name in sources if "__pycache__" not in name}
    with tarfile.open(*dist.glob("*.tar.gz")) as archive:
        assert not [name for name in archive.getnames() if name.endswith(".safetensors")]


def test_the_readmes_example_runs(run, installed):
    example = "".join(code_blocks("README.md", "python"))
    printed = run("python", "-c", f"{example}\nprint(kanode.__file__)")
    assert "dx/dt = " in printed and str(installed) in printed


def test_the_readmes_commands_run(run, tmp_path):
    (tmp_path / "book/your-data").mkdir(parents=True)
    shutil.copy(ROOT / "book/your-data/lynx-hare.csv", tmp_path / "book/your-data")
    # Training Figure 3 takes minutes, so it gets all but the quickest of its runs ready-made.
    (tmp_path / "figures/runs/lotka-volterra").mkdir(parents=True)
    for stored in sorted(table1_runs(range(1)), key=lambda each: each.cost)[1:]:
        shutil.copy(Store().path(stored), tmp_path / "figures/runs/lotka-volterra")

    commands = code_blocks("README.md", "sh")[-1].splitlines()
    fit, simulate, reproduce = (run(*shlex.split(line, comments=True)) for line in commands)
    assert "dhare/dt = " in fit and "hare" in (tmp_path / "lynx/report.html").read_text("utf-8")
    assert simulate.startswith("t,hare,lynx\n")
    assert "Training 1 run " in reproduce and (tmp_path / "figures/fig3.png").stat().st_size


def test_a_kernel_runs_when_no_cache_can_be_written(tmp_path):
    # A file stands where each cache folder would go, which stops even the superuser.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    (tmp_path / "small.py").write_text(
        "from kanode.engines.compiled.jit import entry_point\n"
        "def double(x: float) -> float: return 2 * x\n"
        "print(entry_point(double)(1.25))\n"
    )
    caches = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    assert output_of(sys.executable, "small.py", cwd=tmp_path, **caches) == "2.5\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["__pycache__", "small.py"]
