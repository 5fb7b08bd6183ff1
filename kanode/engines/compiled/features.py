"""A layer's first half: turn its inputs into the features that its weights multiply.

Each *block* of four inputs gets `feature_count` registers of features, one after the other:
Swish, and then each basis function. Their slopes, in the same layout, start the spare memory.
An MLP's node has one feature, which takes the node's own place in the row.

At a single point the features stay in the row, for the weights' gradient. On a grid they would be
most of the tape and push it out of the cache, so they go in *spare* memory and are made again.
"""

from typing import Any

from kanode.engines.compiled import activations
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.jit import inlined, kernel
from kanode.engines.compiled.lanes import (
    LANES,
    Pointer,
    at,
    filled,
    load,
    load_tile,
    store,
    store_apart,
)

TOGETHER = 3  # Blocks that go side by side, so that one works while another waits for a result.


@inlined
def features_of(op: Any, row: Pointer, spare: Pointer) -> Pointer:
    return at(spare if op.cells > 1 and op.feature_count > 1 else row, op.features)


@inlined
def expand(op: Any, row: Pointer, spare: Pointer) -> None:
    features, slopes = features_of(op, row, spare), spare
    if op.feature_count == 1:
        activate(op, row, slopes)
    elif op.blocks < TOGETHER:
        for block in range(op.blocks):
            expand_blocks(1, op, block, row, features, slopes)
    else:
        for block in range(0, op.blocks, TOGETHER):  # The last tile may repeat a block or two.
            expand_blocks(TOGETHER, op, min(block, op.blocks - TOGETHER), row, features, slopes)


@kernel
def expand_blocks(
    count: int, op: Any, block: int, row: Pointer, features: Pointer, slopes: Pointer
) -> None:
    x, stride = load_tile(at(row, op.a + block * LANES), count), op.feature_count * LANES
    features, slopes = at(features, block * stride), at(slopes, block * stride)
    swish, swish_slope, z, z_slope = activations.swish_and_normalised(x, op.softsign != 0)
    store_apart(features, stride, swish)
    store_apart(slopes, stride, swish_slope)
    if op.code == codes.GAUSSIANS:
        activations.gaussians(op, z, z_slope, at(features, LANES), at(slopes, LANES))
    else:
        activations.bsplines(op, z, z_slope, at(features, LANES), at(slopes, LANES))


@inlined
def activate(op: Any, row: Pointer, slopes: Pointer) -> None:
    x, end, bent = at(row, op.a), op.blocks * LANES, op.code == codes.TANH_NODES
    if bent:
        i = 0
        while i + TOGETHER * LANES <= end:
            store(x, i, activations.tanh(load_tile(at(x, i), TOGETHER)))
            i += TOGETHER * LANES
        while i < end:
            store(x, i, activations.tanh(load(x, i)))
            i += LANES
    if op.cells > 1:  # At a single point the reverse sweep finds the slopes itself.
        for i in range(0, end, LANES):
            store(slopes, i, 1.0 - load(x, i) * load(x, i) if bent else filled(1.0, 1))
