"""A program bound into the device's kernels."""

import dis
from functools import lru_cache
from typing import Any

import numpy as np

from sesqui.runtime.cuda.device import DeviceKernel
from sesqui.runtime.errors import ProgramError
from sesqui.runtime.jit import code_reached
from sesqui.vertex.compiled import Kernels, bindings_of, starting
from sesqui.vertex.cuda import applying, board, pull, push
from sesqui.vertex.cuda.push import Delivery
from sesqui.vertex.execution import Execution
from sesqui.vertex.program import Program

_list_frontier = DeviceKernel(push.list_frontier)


class DeviceKernels:
    """Each is compiled, or loaded from disk, only if a run launches it."""

    def __init__(self, program: Program, fields: tuple[str, ...], total_type: np.dtype[Any]) -> None:
        self.delivery = Delivery.of(program, total_type)
        bindings = bindings_of(program, fields, screened=False)
        _refuse_raising(bindings)
        bindings |= {one.value: one is self.delivery for one in Delivery}
        bindings |= {"has_frontier": not program.always_active, "sums": len(program.sums), "starts": False}
        self.list_frontier = _list_frontier
        self.push = DeviceKernel(push.push, bindings)
        self.gather_rows = DeviceKernel(pull.gather_rows, bindings)
        self.find_sources = DeviceKernel(pull.find_sources, bindings)
        self.receive_totals = DeviceKernel(board.receive_totals, bindings)
        self.receive_messages = DeviceKernel(board.receive_messages, bindings)
        apply = applying.apply_all if program.always_active else applying.apply_touched
        self.apply = DeviceKernel(apply, bindings)
        self.init = DeviceKernel(apply, starting(bindings) | {"starts": True})


def _refuse_raising(bindings: dict[str, Any]) -> None:
    """A GPU would end that thread without a word, and the answer would be wrong."""
    for code in code_reached(tuple(bindings.values())):
        for step in dis.get_instructions(code):
            if step.opname == "RAISE_VARARGS":
                place = f"{code.co_filename}, line {step.positions and step.positions.lineno}"
                raise ProgramError(f"{place}: the device cuda cannot raise or assert: remove it, or use the device cpu")


def device_kernels_of(execution: Execution) -> DeviceKernels:
    program = execution.program
    slot = _slot(execution.kernels, execution.total_type, program.always_active, len(program.sums))
    if not slot:
        slot.append(DeviceKernels(program, tuple(execution.fields), execution.total_type))
    return slot[0]


@lru_cache(256)
def _slot(_on_cpu: Kernels, *_further: Any) -> list[DeviceKernels]:
    """The CPU's kernels are new whenever the program's functions have changed, or what they reach."""
    return []
