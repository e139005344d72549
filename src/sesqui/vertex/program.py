"""The vertex program: a few scalar functions and a combiner, with no word of threads, ranks or direction."""

import dis
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from types import FunctionType
from typing import Any, Literal, get_args

import numpy as np

from sesqui.graph.shard import Along
from sesqui.graph.views import Form
from sesqui.runtime.arrays import NOTHING
from sesqui.runtime.errors import ProgramError
from sesqui.vertex.combiners import SUM, Combiner, Neighbourhood

Mode = Literal["sync", "hybrid", "async"]
MODES: tuple[Mode, ...] = get_args(Mode)
ARGUMENTS = {
    "init": ("v", "run"),
    "scatter": ("v", "run"),
    "gather": ("message", "weight", "run"),
    "apply": ("v", "total", "run"),
    "settled": ("v", "run"),
    "priority": ("v", "run"),
    "halt": ("run",),
}
RUN_FIELDS = ("round", "stage", "vertices", "sums", "last")


@dataclass(frozen=True, kw_only=True)
class Program:
    """What every vertex does in a round. `sesqui.run` runs it.

    The functions see a vertex `v` and the `run`. The attributes of `v` are its state, the run's inputs, its `number`
    in id order, `out_degree`, `in_degree`, `out_weight`, `out_share`, `loop_weight` and `is_root`. Those of `run`
    are the parameters, `round`, `stage`, `vertices`, `sums` and `last`.
    """

    state: Mapping[str, Any]
    """Each field's first value, which also gives its type: a number, a bool or a NumPy scalar."""
    message: Any
    """A type such as `float` or `np.int32`, or a tuple of them. None for messages that only activate."""
    combine: Combiner | Neighbourhood
    scatter: Callable[[Any, Any], Any]
    """`(v, run)`: the one message that an active vertex sends along all its edges. It may change the state."""
    apply: Callable[[Any, Any, Any], Any]
    """`(v, total, run)`: fold the total into the state, and say whether the vertex is now active."""
    gather: Callable[[Any, float, Any], Any] | None = None
    """`(message, weight, run)`: an edge's contribution. By default it is the message."""
    contribution: Any = None
    """The type of contributions and totals, where it is not the message's."""
    init: Callable[[Any, Any], Any] | None = None
    """`(v, run)`: called on every vertex before the first round; says whether it starts active."""
    settled: Callable[[Any, Any], Any] | None = None
    """`(v, run)`: whether the vertex answers no further message."""
    priority: Callable[[Any, Any], Any] | None = None
    """`(v, run)`: active vertices with lower values scatter first, and the others wait."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """Defaults, which also give the types. A new value needs no compiling."""
    sums: tuple[str, ...] = ()
    """Global sums: `init` and `apply` add to `run.sums.name`, and the next round reads `run.last.name`."""
    halt: Callable[[Any], Any] | None = None
    """`(run)`: called in Python after each round; says whether the answer is reached."""
    along: Along | tuple[Along, ...] = "out"
    """The edges that a vertex scatters along. An always active program may give several, to take in turn."""
    form: Form = "as given"
    """A simple graph has no weights, loops or repeats."""
    always_active: bool = False
    """Every vertex applies and scatters in every round, also one that receives nothing."""
    monotone: bool = False
    """Only a total that beats every earlier one matters, and a vertex's later message supersedes its earlier."""
    in_stages: bool = False
    """When no vertex is active, `run.stage` goes up and `init` runs again on those not settled, until all are."""
    modes: tuple[Mode, ...] = ("sync",)
    """Those that give the right answer. Outside `sync`, messages come in any order and grouping."""
    outputs: tuple[str, ...] | None = None
    """The fields that become the result's columns; by default all."""
    id_fields: tuple[str, ...] = ()
    """Fields that hold a vertex's number, or -1. The result shows the id."""

    def __post_init__(self) -> None:
        for role, arguments in ARGUMENTS.items():
            _check_function(role, getattr(self, role), arguments)
        for fault, is_so in self._faults().items():
            if is_so:
                raise ProgramError(fault)
        for declared in (self.message, self.contribution):
            storage_type(declared)
        for role in ARGUMENTS:
            if function := getattr(self, role):
                self._check_code(role, getattr(function, "py_func", function))

    def _check_code(self, role: str, function: FunctionType) -> None:
        """Refuse what would compile, and give a wrong answer."""
        code = function.__code__
        pairs = list(pairwise(step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"))
        may_return_nothing = {
            "init": self.always_active or self.sees_neighbourhoods,
            "apply": self.always_active,
            "scatter": self.message is None,
            "gather": self.message is None and self.contribution is None,
        }
        if not may_return_nothing.get(role) and _returns_only_none(pairs):
            wanted = "whether the vertex is active" if role in ("init", "apply") else "a value"
            raise ProgramError(f"{place_of(function)}: {role} returns nothing, but must return {wanted}")
        for before, step in pairs:
            place = f"{code.co_filename}, line {step.positions and step.positions.lineno}: in {role}"
            is_on_sums = before.opname == "LOAD_ATTR" and before.argval == "sums"
            if is_on_sums and (step.opname.endswith("_ATTR") or role in ("gather", "settled", "priority", "halt")):
                raise ProgramError(
                    f"{place}: run.sums can only be added to, with += in init and apply; read a sum from run.last"
                )
            if step.opname == "STORE_ATTR" and step.argval in self.parameters.keys() - {*self.state, *self.sums}:
                raise ProgramError(f"{place}: the parameter {step.argval} can only be read")

    def _faults(self) -> dict[str, object]:
        names, waits = [*self.state, *self.parameters, *self.sums], self.settled or self.priority or self.monotone
        unknown = [name for name in (*(self.outputs or ()), *self.id_fields) if name not in self.state]
        return {
            "a program needs at least one field of state, and none named id": not self.state or "id" in self.state,
            "fields, parameters and sums need names that are Python identifiers": not all(map(str.isidentifier, names)),
            "first values and parameters must be numbers or bools": any(
                np.ndim(value) or np.asarray(value).dtype.kind not in "biuf"
                for value in (*self.state.values(), *self.parameters.values())
            ),
            "sums and modes are tuples: write (name,) for one": any(
                isinstance(one, str) for one in (self.sums, self.modes)
            ),
            f"no parameter may be named {', '.join(RUN_FIELDS)}": set(self.parameters) & set(RUN_FIELDS),
            f"the state has no field {', '.join(unknown)}": unknown,
            "combine must be SUM, MIN, MAX, ANY, a Combiner or a Neighbourhood": not isinstance(
                self.combine, Combiner | Neighbourhood
            ),
            f"modes must be among {', '.join(MODES)}": not self.modes or set(self.modes) - set(MODES),
            f"along must be among {', '.join(get_args(Along))}": set(self.directions) - set(get_args(Along)),
            f"form must be one of {', '.join(get_args(Form))}": self.form not in get_args(Form),
            "only an always active program takes several directions in turn": (
                len(self.directions) != 1 and not (self.always_active and self.directions)
            ),
            "an always active program cannot be settled, monotone, prioritised or in stages": (
                self.always_active and (waits or self.in_stages)
            ),
            "a Neighbourhood goes with none of always_active, settled, monotone and priority": (
                self.sees_neighbourhoods and (waits or self.always_active)
            ),
            "a program that sums is not monotone: every contribution matters": self.monotone and self.combine is SUM,
            "a program in stages needs init and settled": self.in_stages and not (self.init and self.settled),
        }

    @property
    def directions(self) -> tuple[Along, ...]:
        return (self.along,) if isinstance(self.along, str) else self.along

    @property
    def sees_neighbourhoods(self) -> bool:
        return isinstance(self.combine, Neighbourhood)


def _check_function(role: str, function: Any, arguments: tuple[str, ...]) -> None:
    if function is None and role not in ("scatter", "apply"):
        return
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise ProgramError(f"{role} must be a plain function or a lambda, not {type(function).__name__}")
    if function.__code__.co_argcount != len(arguments):
        try:
            inspect.signature(function).bind(*arguments)
        except TypeError:
            raise ProgramError(f"{place_of(function)}: {role} must take ({', '.join(arguments)})") from None


def _returns_only_none(pairs: list[tuple[dis.Instruction, dis.Instruction]]) -> bool:
    """`pairs` holds each instruction after the one before it."""
    are_none = [
        step.argval is None
        if step.opname == "RETURN_CONST"
        else before.opname == "LOAD_CONST" and before.argval is None and not step.is_jump_target
        for before, step in pairs
        if step.opname in ("RETURN_CONST", "RETURN_VALUE")
    ]
    return bool(are_none) and all(are_none)


def place_of(function: Any) -> str:
    code = getattr(function, "py_func", function).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}"


def storage_type(declared: Any) -> np.dtype[Any]:
    if declared is None:
        return NOTHING
    if isinstance(declared, tuple):
        return np.dtype([(f"f{position}", _number_type(one)) for position, one in enumerate(declared)], align=True)
    return _number_type(declared)


def _number_type(declared: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(declared if isinstance(declared, type | np.dtype) else object)
    if dtype.kind not in "biuf" or dtype == np.float16:
        raise ProgramError(f"a message's type is one such as float, int or np.int32, or a tuple; not {declared!r}")
    return dtype
