"""How much memory this process may fill: the machine's, or less under a container, a scheduler or `ulimit`."""

import os
import resource
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from sesqui.runtime.cluster import Cluster

_LIMIT_FILES = {"": "memory.max", "memory": "memory/memory.limit_in_bytes"}  # Versions 2 and 1 of cgroups.


def cgroup_limits(membership: Path, mount: Path) -> Iterator[tuple[str, int]]:
    """The limit of each group that the process is in, with those above its own."""
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for controller in _LIMIT_FILES.keys() & controllers.split(","):
                file, own = mount / _LIMIT_FILES[controller], PurePosixPath(group.lstrip("/"))
                for folder in (own, *own.parents):
                    with suppress(OSError, ValueError):  # Hidden from a container, or "max".
                        yield f"cgroup {folder}", int((file.parent / folder / file.name).read_text())


@cache
def _shared_limits() -> dict[str, int]:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {"machine": installed, **dict(cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")))}


def usable_memory(cluster: Cluster | None = None) -> int:
    """In bytes. With a cluster it is collective, and ranks under one limit divide it evenly."""
    limits = {(socket.gethostname(), name): size for name, size in _shared_limits().items()}
    sharers = Counter(pool for pools in (cluster or Cluster()).all_gather(list(limits)) for pool in pools)
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    own = [] if address_space == resource.RLIM_INFINITY else [address_space]
    return min(*own, *(size // sharers[pool] for pool, size in limits.items()), 1 << 62)
