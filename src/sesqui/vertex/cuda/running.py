"""Putting an execution on this rank's GPU."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sesqui.runtime.cuda.device import device_of
from sesqui.runtime.cuda.linking import DeviceCompileError
from sesqui.runtime.errors import ProgramError
from sesqui.vertex.cuda.execution import DeviceRun, DeviceSweeps
from sesqui.vertex.cuda.supersteps import DeviceSupersteps
from sesqui.vertex.execution import Execution


@contextmanager
def device_run(execution: Execution, inputs: Collection[str]) -> Iterator[DeviceRun]:
    """`inputs` names the fields that the caller gave, which unlike the graph's facts are not kept on the device."""
    device, kind = device_of(execution.cluster), DeviceSweeps if execution.program.always_active else DeviceSupersteps
    try:
        with device.in_use(execution.shard.masters) as scratch:
            yield kind(execution, inputs, device, scratch)
    except DeviceCompileError as error:  # A mistake that stops the CPU's compiler too has been explained by now.
        raise ProgramError(
            f"the program compiles for the device cpu, but not for cuda ({error}). "
            "A GPU has no random numbers, and 64 KB for constant arrays: change the program, or use the device cpu"
        ) from None
