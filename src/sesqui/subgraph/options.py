"""The options of the vertex engine, as this engine sees them."""

from collections.abc import Mapping

from sesqui.runtime.errors import InputError


def require_sync(algorithm: str, mode: str, options: Mapping[str, object]) -> None:
    """Refuse what would have no effect here."""
    if mode not in ("auto", "sync"):
        raise InputError(f"{algorithm} runs in synchronous rounds, so mode is auto or sync; not {mode!r}")
    for name in ("pull_fraction", "pull_ratio"):
        if options.get(name) is not None:
            raise InputError(f"{algorithm} has no classes of edges to push or pull, so it takes no {name}")
