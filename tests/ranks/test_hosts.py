"""Two hosts, made as network namespaces with a cable between them, whose ranks talk over TCP."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pyarrow.parquet as pq
import pytest
from on_ranks import MPIEXEC, TIMEOUT, needs_mpi
from ranks_support import skewed

import sesqui as sq

ADDRESSES = ("10.77.0.1", "10.77.0.2")  # They exist inside the two namespaces alone.


def _ip(line):
    return subprocess.run(["ip", *line.split()], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def hosts():
    """The namespace of each address."""
    if not shutil.which("ip"):
        pytest.skip("needs the command ip")
    if "HYDRA" not in subprocess.run([MPIEXEC, "--version"], capture_output=True, text=True).stdout:
        pytest.skip("needs MPICH's mpiexec")
    names = [f"sesqui-{os.getpid()}-{host}" for host in range(2)]
    with ExitStack() as made:
        try:
            for name in names:
                _ip(f"netns add {name}")
                made.callback(_ip, f"netns delete {name}")
            _ip(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
            for name, address in zip(names, ADDRESSES, strict=True):
                # A new IPv6 address is unusable at first, and MPI hangs if it picks that one.
                _ip(f"-n {name} link set cable addrgenmode none")
                for line in (f"address add {address}/24 dev cable", "link set cable up", "link set lo up"):
                    _ip(f"-n {name} {line}")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"may not make network namespaces: {error.stderr.strip()}")
        time.sleep(1.5)  # The kernel may take a second to announce that a link is up.
        yield dict(zip(ADDRESSES, names, strict=True))


@needs_mpi
def test_two_hosts_over_tcp(hosts, tmp_path):
    edges, (first, second) = skewed(5000, 40_000), ADDRESSES
    np.savetxt(tmp_path / "edges.txt", np.transpose(edges[:2]), "%d")
    enter = tmp_path / "enter"  # Called as ssh would be: options, the host, and a command for its shell.
    enter.write_text(
        '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\n'
        f'[ "$1" = {second} ] && host={hosts[second]} || host={hosts[first]}\nshift\n'
        'exec ip netns exec $host sh -c "$*"\n'
    )
    enter.chmod(0o755)
    launch = f"-launcher ssh -launcher-exec {enter} -iface cable -hosts {first}:2,{second}:2 -n 4"
    job = "-m sesqui pagerank edges.txt --iterations 5 -o ranks.parquet --stats stats.json"
    subprocess.run(
        ["ip", "netns", "exec", hosts[first], MPIEXEC, *launch.split(), sys.executable, *job.split()],
        env=os.environ | {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "cable"},
        cwd=tmp_path,
        timeout=TIMEOUT,
        check=True,
    )
    expected = sq.pagerank(edges.alone(), iterations=5)
    np.testing.assert_allclose(pq.read_table(tmp_path / "ranks.parquet")["rank"], expected.values, rtol=1e-9)
    stats = json.loads((tmp_path / "stats.json").read_text())
    [cable] = json.loads(_ip(f"-n {hosts[first]} -json -statistics link show cable"))
    assert stats["grid"] == "2x2"
    assert cable["stats64"]["rx"]["bytes"] + cable["stats64"]["tx"]["bytes"] > stats["bytes"]["across_rows"] > 0
