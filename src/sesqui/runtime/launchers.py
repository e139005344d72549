"""What `mpiexec` and `srun` tell a process about its job. None of it needs MPI."""

import os
import shutil
import sys
from typing import NamedTuple

# MPI's own come first: an mpiexec inside a Slurm job starts its ranks from a step of another size.
# A batch script has SLURM_NTASKS too, but only the tasks of srun have SLURM_STEP_NUM_TASKS.
_RANK_AND_SIZE = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
# Variables and not flags, because each MPI ignores those of the others. Open MPI 5 renamed those of 4.
_ANY_NUMBER_OF_RANKS_HERE = {
    "HYDRA_LAUNCHER": "fork",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


class Task(NamedTuple):
    rank: int
    size: int | None
    """None where the launcher does not say."""


def launched_task() -> Task | None:
    """This process's place in a job of several tasks; None if it runs alone."""
    for rank, size in _RANK_AND_SIZE:
        is_a_shell = size == "SLURM_STEP_NUM_TASKS" and "SLURM_PTY_PORT" in os.environ  # srun --pty
        if os.environ.get(size, "").isdecimal() and not is_a_shell:
            tasks = int(os.environ[size])
            return Task(int(os.environ.get(rank, 0)), tasks) if tasks > 1 else None
    return Task(int(os.environ["PMIX_RANK"]), None) if "PMIX_RANK" in os.environ else None


def find_mpiexec() -> str | None:
    """The one installed beside this Python, which belongs to the MPI that mpi4py loads; else the site's."""
    return shutil.which("mpiexec", path=os.path.dirname(sys.executable)) or shutil.which("mpiexec")


def local_launch(mpiexec: str, ranks: int) -> tuple[list[str], dict[str, str]]:
    """The start of a command line that runs Python on `ranks` ranks of this host, and its environment."""
    words = [mpiexec, "-host", f"localhost:{ranks}", "-n", str(ranks), sys.executable]
    # Ranks that took an outer launcher's word for it that they are alone would each start ranks again.
    outer = {name for names in _RANK_AND_SIZE for name in names}
    return words, _ANY_NUMBER_OF_RANKS_HERE | {name: value for name, value in os.environ.items() if name not in outer}
