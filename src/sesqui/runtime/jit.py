"""Kernels: plain Python functions that Numba compiles on first use and keeps on disk.

A kernel may call any plain function; the callee is compiled into it. Numba's own cache goes stale when a
callee changes and misses on closures, so each kernel is cloned with its callees bound as globals, under a name
that holds a digest of everything it reaches. Numba is imported only when a kernel is about to run.

Kernels do not allocate: callers pass every array in. So they need no reference counts, and they release the GIL.
"""

import dis
import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import EnumType
from functools import cache, lru_cache, update_wrapper
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Generic, ParamSpec, TypeVar, cast

from sesqui.runtime.kernel_cache import cached_on_disk
from sesqui.runtime.progress import compile_clock

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_LIBRARIES_NUMBA_KNOWS = ("builtins", "cmath", "math", "numba", "numpy", "operator", "random")


@dataclass(frozen=True)
class Primitive:
    """An operation that `lowering` writes in LLVM: its name there, and constants that shape it."""

    name: str
    constants: tuple[Any, ...] = ()


def primitive(declaration: F) -> F:
    """Declare an operation for kernels; `lowering` has its code under the same name."""
    return cast(F, Primitive(declaration.__name__))


def late_bound(name: str) -> Any:
    """A global that stands for what `Kernel.bind` will supply under the same name."""
    return _LateBound(name)


@dataclass(frozen=True)
class _LateBound:
    name: str


class Kernel(Generic[P, R]):
    """A function that is compiled, with all that it calls, when it is first called."""

    def __init__(self, function: Callable[P, R], bindings: Mapping[str, Any] | None = None) -> None:
        self.function = cast(FunctionType, function)
        self._bindings = bindings or {}
        self._compiled: Callable[P, R] | None = None
        update_wrapper(self, function)

    def bind(self, bindings: Mapping[str, Any]) -> "Kernel[P, R]":
        """This kernel with values for its late-bound globals, and for those of its callees."""
        return Kernel(self.function, bindings)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._compiled is None:
            with compile_clock.running():
                self._compiled = self._compiled or Linker(self._bindings, _dispatchers).entry_point(self.function)
        return self._compiled(*args, **kwargs)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function)


def compile_only(function: Callable[..., Any], bindings: Mapping[str, Any], arguments: tuple[Any, ...]) -> None:
    """Raise what compiling for such arguments raises. Nothing is reused, so the error has today's line numbers."""
    import numba

    Linker(bindings).callee(function).compile(tuple(map(numba.typeof, arguments)))


def digest(value: Any) -> str:
    """Changes whenever `value` does, or any function or constant that it reaches."""
    return Linker({}).digest(value)


def code_reached(functions: tuple[Callable[..., Any], ...]) -> list[CodeType]:
    """That of the functions, and of those that they call."""
    linker = Linker({})
    linker.digest(functions)
    return [reached.__code__ for reached in linker.digests]


def names_reached(functions: tuple[Callable[..., Any], ...]) -> set[str]:
    """Every global and attribute name in that code."""
    return {name for code in code_reached(functions) for name in _names(code)}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@lru_cache(4096)
def _global_names(code: CodeType) -> tuple[str, ...]:
    own = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    inner = [name for item in code.co_consts if isinstance(item, CodeType) for name in _global_names(item)]
    return tuple(dict.fromkeys(own + inner))


def _is_ours_to_compile(value: Any) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return (
        isinstance(value, FunctionType | ModuleType) and (module or "").partition(".")[0] not in _LIBRARIES_NUMBA_KNOWS
    )


_dispatchers: dict[tuple[str, bool], Any] = {}


class Linker:
    """Follows a function's globals and closure, to digest them or to compile them.

    A subclass compiles for another target by replacing `operation` and `wrapped`.
    """

    def __init__(self, bindings: Mapping[str, Any], dispatchers: dict[tuple[str, bool], Any] | None = None) -> None:
        self._bindings = bindings
        self._dispatchers = {} if dispatchers is None else dispatchers
        self.digests: dict[FunctionType, str] = {}

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, _LateBound):
            value = self._bindings[value.name]
        # A helper that Numba has compiled already would keep the constants that it saw then.
        return value.function if isinstance(value, Kernel) else getattr(value, "py_func", value)

    def _members(self, namespace: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
        return {name: self._resolved(namespace[name]) for name in names if name in namespace}

    def _attributes(self, module: ModuleType, user: CodeType) -> dict[str, Any]:
        return {name: self._resolved(getattr(module, name)) for name in _names(user) if hasattr(module, name)}

    def digest(self, value: Any) -> str:
        return hashlib.blake2b(self._describe(value, None).encode(), digest_size=12).hexdigest()

    def _describe(self, value: Any, user: CodeType | None, modules: tuple[ModuleType, ...] = ()) -> str:
        value = self._resolved(value)
        if isinstance(value, ModuleType):
            if not _is_ours_to_compile(value) or user is None or value in modules:
                return value.__name__
            members = self._attributes(value, user).items()
            return str([(name, self._describe(member, user, (*modules, value))) for name, member in members])
        if _is_ours_to_compile(value):
            return self._describe_function(value)
        if isinstance(value, CodeType):
            return str(
                (
                    value.co_code,
                    value.co_names,
                    value.co_varnames,
                    value.co_argcount,
                    self._describe(value.co_consts, user),
                )
            )
        if type(value) is tuple:
            return str([self._describe(item, user) for item in value])
        if isinstance(value, EnumType):
            return repr(value.__members__)
        if isinstance(value, frozenset):
            return str(sorted(map(repr, value)))
        if value is None or isinstance(value, int | float | str | Primitive):
            return repr(value)
        try:
            return hashlib.blake2b(pickle.dumps(value)).hexdigest()
        except (pickle.PicklingError, TypeError, AttributeError):
            return repr(value)  # Numba will refuse it, and say where it is used.

    def _describe_function(self, function: FunctionType) -> str:
        if function not in self.digests:
            code = function.__code__
            self.digests[function] = function.__qualname__  # What a recursive call sees.
            cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
            reached = tuple(self._members(function.__globals__, _global_names(code)).items())
            text = self._describe((code, function.__defaults__, cells, reached), code)
            self.digests[function] = self.digest(text)
        return self.digests[function]

    def entry_point(self, function: FunctionType) -> Any:
        return self._dispatcher(function, is_entry=True)

    def callee(self, function: Any) -> Any:
        return self._dispatcher(function, is_entry=False)

    def operation(self, name: str) -> Any:
        """The code of a primitive."""
        from sesqui.runtime import lowering

        return getattr(lowering, name)

    def wrapped(self, clone: FunctionType, is_entry: bool) -> Any:
        """What stands for a function in the target. The clone's globals are not bound yet."""
        import numba

        if is_entry:
            is_all_ours = all((reached.__module__ or "").startswith("sesqui.") for reached in self.digests)
            return cached_on_disk(numba.njit(clone, **_FLAGS), is_all_ours)
        return numba.njit(clone, forceinline=True, no_cpython_wrapper=True, **_FLAGS)

    def _compiled(self, value: Any, user: CodeType) -> Any:
        value = self._resolved(value)
        if isinstance(value, Primitive):
            operation = self.operation(value.name)
            return operation(*value.constants) if value.constants else operation
        if not _is_ours_to_compile(value):
            return value
        if isinstance(value, ModuleType):
            stand_in = ModuleType(value.__name__)
            for name, member in self._attributes(value, user).items():
                setattr(stand_in, name, member if member is value else self._compiled(member, user))
            return stand_in
        return self.callee(value)

    def _dispatcher(self, function: FunctionType, is_entry: bool) -> Any:
        key = (self.digest((function, _runtime_source())), is_entry)
        if key in self._dispatchers:
            return self._dispatchers[key]
        code = function.__code__
        cells = tuple(CellType(self._compiled(cell.cell_contents, code)) for cell in function.__closure__ or ())
        namespace = {"__name__": __name__, "__builtins__": function.__globals__["__builtins__"]}
        clone = FunctionType(code, namespace, function.__name__, function.__defaults__, cells)
        clone.__qualname__ = f"{function.__name__.strip('<>')}_{key[0]}"
        self._dispatchers[key] = self.wrapped(clone, is_entry)
        for name, member in self._members(function.__globals__, _global_names(code)).items():
            namespace[name] = self._compiled(member, code)
        return self._dispatchers[key]


@cache
def _runtime_source() -> str:
    here = Path(__file__)
    return hashlib.blake2b(here.read_bytes() + here.with_name("lowering.py").read_bytes()).hexdigest()
