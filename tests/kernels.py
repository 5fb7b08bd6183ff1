"""Lend the checkout's compiled kernels to a copy of the package, which saves minutes."""

import shutil

from documents import ROOT
from numba.core.caching import UserProvidedCacheLocator

from kanode.engines.compiled.jit import CACHE


def copy_kernels(packages, cache):
    """Numba files each kernel by its source's folder, which is now under `packages`."""
    filed_under = UserProvidedCacheLocator.get_suitable_cache_subpath
    for module in ROOT.glob("kanode/**/__init__.py"):
        copy = filed_under(packages / module.relative_to(ROOT))
        for kernels in CACHE.rglob(filed_under(module)):
            shutil.copytree(kernels, cache / kernels.parent.relative_to(CACHE.parent) / copy)
