"""The cache of compiled kernels only ever saves time."""

import numba
import pytest

from kanode.engines.compiled import jit


def double(x: float) -> float:
    return 2 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "CACHE", tmp_path)
    return tmp_path


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_made_again(cache, suffix, kept):
    jit.entry_point(double)
    (path,) = cache.rglob(f"*.{suffix}")
    path.write_bytes(cut := path.read_bytes()[: int(kept * path.stat().st_size)])
    assert jit.entry_point(double)(1.25) == 2.5
    assert path.stat().st_size > len(cut)


def test_a_full_disk_costs_only_the_cache(cache, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "_open_for_write", full)
    assert jit.entry_point(double)(1.25) == 2.5
    assert not list(cache.rglob("*.nb?"))
