"""UUIDs as their usual text, which sorts as their bytes do."""

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_strings
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

_DIGIT_PAIRS = np.frombuffer(bytes(range(256)).hex().encode(), "<u2")


@kernel
def _spell(uuids: Array, pairs: Array, texts: Array) -> None:
    for row in span(0, len(uuids)):
        for byte in range(16):
            at, pair = 2 * byte + (byte >= 4) + (byte >= 6) + (byte >= 8) + (byte >= 10), pairs[uuids[row, byte]]
            texts[row, at], texts[row, at + 1] = pair, pair >> 8
        texts[row, 8] = texts[row, 13] = texts[row, 18] = texts[row, 23] = 0x2D


def uuid_texts(uuids: pa.Array) -> pa.Array:
    """`uuids` are of 16 bytes each, without nulls."""
    packed = np.frombuffer(uuids.buffers()[1] or b"", np.uint8)[uuids.offset * 16 :][: len(uuids) * 16]
    texts = np.frombuffer(pa.allocate_buffer(36 * len(uuids)), np.uint8)  # Arrow's pool reuses its pages.
    _spell(packed.reshape(-1, 16), _DIGIT_PAIRS, texts.reshape(-1, 36))
    return as_strings(np.arange(0, len(texts) + 1, 36), texts)
