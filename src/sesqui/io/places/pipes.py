"""Standard input, pipes and open files. They can be read only once, so they are copied to a temporary file."""

import os
import tempfile
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import IO, Any

import numpy as np

from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity

_CHUNK_BYTES = 4 << 20
_DESCRIPTORS = "/proc/self/fd"


class PipeCopy:
    """Rank 0 reads the stream, and every rank keeps a copy for as long as this lives. Collective."""

    def __init__(self, name: str, opener: Callable[[], AbstractContextManager[IO[Any]]], cluster: Cluster) -> None:
        is_nameless = os.path.isdir(_DESCRIPTORS)  # Such a file leaves nothing behind, even if the process is killed.
        with ExitStack() as stack, activity(f"Reading {name}"):
            try:
                file = (tempfile.TemporaryFile if is_nameless else tempfile.NamedTemporaryFile)()
                weakref.finalize(self, file.close)
                stream = stack.enter_context(opener()) if cluster.rank == 0 else None
                while True:
                    data = stream.read(_CHUNK_BYTES) if stream else b""
                    chunk = np.frombuffer(data.encode() if isinstance(data, str) else data, np.uint8)
                    if not file.write(cluster.exchange([chunk] * cluster.size)[0].data):
                        break
                file.flush()
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", None) or error
                raise InputError(f"cannot copy {name} to a temporary file, in TMPDIR: {cause}") from None
        self.size = file.tell()
        self.path = f"{_DESCRIPTORS}/{file.fileno()}" if is_nameless else str(file.name)
