"""Being one rank of a job: joining it, keeping quiet unless first, and ending it."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from sesqui.cli import lifeline
from sesqui.runtime.errors import InputError
from sesqui.runtime.extras import missing_extra
from sesqui.runtime.launchers import launched_task

if TYPE_CHECKING:
    from sesqui.runtime.cluster import Cluster

_SECONDS_FOR_THE_FIRST_TO_SPEAK = 2

_world: Any = None


def world() -> Any:
    """The job's communicator, or None where this process runs alone."""
    return _world


def cluster() -> "Cluster":
    from sesqui.runtime.cluster import cluster_of

    return cluster_of(_world)


def is_first() -> bool:
    task = launched_task()
    return task is None or task.rank == 0


def output_is_terminal() -> bool:
    """The same on all ranks. Behind a launcher that is not ours, nobody can tell where the output ends up."""
    return sys.stdout.isatty() if launched_task() is None else lifeline.is_attached() and os.isatty(1)


@contextmanager
def as_task() -> Iterator[None]:
    """Around the whole process. Only the first task prints, whatever is printed: results, help or an error."""
    if (task := launched_task()) is not None:
        lifeline.attach(task.rank)
        if task.rank:
            sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    status = 1
    try:
        yield
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise
    finally:
        lifeline.report(status)
        if status and not is_first() and _world is None:  # A launcher may kill all as soon as one has failed.
            time.sleep(_SECONDS_FOR_THE_FIRST_TO_SPEAK)


@contextmanager
def joined(ranks: int | None, explain: Callable[[Exception], int]) -> Iterator[None]:
    """Run the block as a rank of the launcher's job, if there is one. `explain` shows an error and gives its status."""
    global _world
    if (task := launched_task()) is None:
        yield
        return
    _world = _checked_world(task.rank, task.size)
    if ranks not in (None, _world.size):
        raise InputError(f"--ranks is {ranks}, but the launcher started {_world.size}; leave --ranks out")

    def give_up(error: Exception) -> NoReturn:
        sys.stderr = sys.__stderr__
        lifeline.report(status := explain(error))
        if not lifeline.is_attached():
            _world.Abort(status)
        os._exit(status)

    with cluster().ending_together(give_up):
        if any(words != sys.argv[1:] for words in cluster().all_gather(sys.argv[1:])):
            raise InputError(
                f"the launcher's {_world.size} tasks are one job, but their command lines differ, or a pattern "
                "matches other files on some. Start separate runs with a launcher each"
            )
        yield


def _checked_world(rank: int, tasks: int | None) -> Any:
    """Never let several tasks each run the whole job."""
    from sesqui.cli.launching import BESIDE_A_SITE_MPI

    started = f"a launcher started {tasks or 'several'} tasks"
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = "is missing" if isinstance(error, ModuleNotFoundError) else f"cannot load MPI ({error})"
        raise missing_extra(f"{started}, but mpi4py {cause}. That", "mpi", BESIDE_A_SITE_MPI) from None
    seen = MPI.COMM_WORLD.size
    if seen != (tasks or seen) or rank >= seen:
        raise InputError(
            f"{started}, but MPI sees {seen}, so each would run the whole job. The launcher does not match "
            f"the MPI that mpi4py loads ({MPI.get_vendor()[0]}): use that MPI's own mpiexec, or srun --mpi=pmi2 "
            "for MPICH and srun --mpi=pmix for Open MPI"
        )
    return MPI.COMM_WORLD
