"""A program compiled into the engine's kernels."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from sesqui.runtime.jit import digest, names_reached
from sesqui.runtime.primitives import row_view
from sesqui.vertex import conversions, dense, sparse, tiled
from sesqui.vertex.combiners import ANY, MIN
from sesqui.vertex.program import Program

T = TypeVar("T")


def _pass_on(message: Any, weight: float, run: Any) -> Any:
    return message


def _never(v: Any, run: Any) -> bool:
    return False


def _as_apply(init: Callable[[Any, Any], Any], activates_all: bool) -> Callable[[Any, Any, Any], Any]:
    return lambda v, total, run: bool(init(v, run)) or activates_all


def _vertex_functions(program: Program) -> dict[str, Callable[..., Any]]:
    return {
        "init": program.init or _never,
        "scatter": program.scatter,
        "apply": program.apply,
        "settled": program.settled or _never,
        "priority": program.priority or _never,
    }


def names_used(program: Program) -> set[str]:
    """Every name that the program could read from a vertex."""
    return _remembered(names_reached, tuple(_vertex_functions(program).values()))


def _remembered(look_at: Callable[[Any], T], parts: tuple[Any, ...]) -> T:
    """A user's functions are looked at on every run, since what they reach may have changed. Ours cannot."""
    is_ours = all((part.__module__ or "").startswith("sesqui.") for part in parts if callable(part))
    return cast(T, _looked_at(look_at, parts)) if is_ours else look_at(parts)


@cache
def _looked_at(look_at: Callable[[Any], Any], parts: tuple[Any, ...]) -> Any:
    return look_at(parts)


def bindings_of(program: Program, fields: tuple[str, ...], screened: bool) -> dict[str, Any]:
    """`fields` names the columns that a vertex has, the state first."""
    return {
        **_vertex_functions(program),
        "vertex_at": row_view(fields, len(program.state)),
        "gather": program.gather or _pass_on,
        "combine": program.combine.function,
        "any_will_do": program.combine is ANY,
        "monotone": program.monotone,
        "preference": (1 if program.combine is MIN else -1) if screened else 0,
        "prioritised": program.priority is not None,
        "settles": program.settled is not None,
        "sees_neighbourhoods": program.sees_neighbourhoods,
    }


def starting(bindings: dict[str, Any]) -> dict[str, Any]:
    """With `init` in place of `apply`."""
    return bindings | {"apply": _as_apply(bindings["init"], bindings["sees_neighbourhoods"])}


class Kernels:
    """Each is compiled, or loaded from disk, only if a run calls it."""

    def __init__(self, bindings: dict[str, Any]) -> None:
        self.run_rounds = sparse.run_rounds.bind(bindings)
        self.list_frontier = conversions.list_frontier.bind(bindings)
        self.receive = conversions.receive.bind(bindings)
        self.add_partial_totals = conversions.add_partial_totals.bind(bindings)
        self.pull = dense.pull.bind(bindings)
        self.push_any = dense.push_any.bind(bindings)
        self.pull_all = dense.pull_all.bind(bindings)
        self.pull_and_apply = dense.pull_and_apply.bind(bindings)
        self.sweep_active = tiled.sweep_active.bind(bindings)
        self.sweep_all = tiled.sweep_all.bind(bindings)
        self.apply_all = dense.apply_all.bind(bindings)
        self.apply_touched = dense.apply_touched.bind(bindings)
        self.init_all = dense.apply_all.bind(starting(bindings))
        self.init_touched = dense.apply_touched.bind(starting(bindings))


def kernels_of(program: Program, fields: tuple[str, ...], screened: bool) -> Kernels:
    bindings = bindings_of(program, fields, screened)
    return _kernels(tuple(bindings.items()), _remembered(digest, tuple(bindings.values())))


@lru_cache(256)
def _kernels(bindings: tuple[tuple[str, Any], ...], _digest: str) -> Kernels:
    """Kept by function as well as by digest: a kernel reads its functions' constants only when it is first called."""
    return Kernels(dict(bindings))
