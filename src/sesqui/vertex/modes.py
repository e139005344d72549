"""Which mode a run takes."""

from sesqui.graph.shard import Shard
from sesqui.runtime.errors import InputError
from sesqui.vertex.program import MODES, Mode, Program

_LEAST_EDGES_FOR_HYBRID = 1 << 21
_LEAST_TINY_ROUNDS = 500
_EDGES_PARTITIONED_PER_ROUND = 250


class StalledError(Exception):
    """Ranks keep meeting over a few vertices, as on a long path with scattered ids. All ranks raise it together."""


def why_not(program: Program, mode: Mode, has_round_limit: bool) -> str | None:
    """The reason that the program cannot run in this mode, if there is one."""
    if mode not in program.modes:
        return f"it declares that it tolerates only {' and '.join(program.modes)}"
    if mode != "sync" and program.sees_neighbourhoods:
        return "a Neighbourhood needs one round's messages of all neighbours"
    if mode != "sync" and len(program.directions) > 1:
        return "it takes its directions in turn, round by round"
    needs_rounds = {
        "keep every vertex active in": program.always_active,
        "take global sums over": program.sums,
        "call halt after": program.halt,
        "count": has_round_limit,
    }
    need = next((need for need, is_so in needs_rounds.items() if is_so), None)
    return f"there are no rounds to {need}" if mode == "async" and need else None


def check_mode(mode: str) -> None:
    if mode not in ("auto", *MODES):
        raise InputError(f"mode must be one of auto, {', '.join(MODES)}; not {mode!r}")


def suits_async(shard: Shard) -> bool:
    """A graph with few mirrors and no hubs is wide. Its rounds are many and small, so barriers would be its cost."""
    return shard.mirrors.cluster.size > 1 and shard.is_wide


def tiny_rounds_tolerated(edges: int) -> int:
    """So many cost about what it costs to partition the graph, and to start again."""
    return max(_LEAST_TINY_ROUNDS, edges // _EDGES_PARTITIONED_PER_ROUND)


def suits_hybrid(shard: Shard) -> bool:
    """Updates in place halve the sweeps, but leave the tiles. That pays in a large graph whose order has locality."""
    edges = sum(shard.stats["edges_by_rank"])
    return bool(shard.mirrors.cluster.reduce(shard.has_locality, "min") and edges > _LEAST_EDGES_FOR_HYBRID)


def choose_mode(program: Program, shard: Shard, asked: str, has_round_limit: bool) -> Mode:
    check_mode(asked)
    allowed = [mode for mode in MODES if asked in ("auto", mode) and not why_not(program, mode, has_round_limit)]
    if not allowed:
        refused = next(mode for mode in MODES if mode == asked or (asked == "auto" and mode in program.modes))
        raise InputError(f"this program cannot run in {refused} mode: {why_not(program, refused, has_round_limit)}")
    # Only a monotone program's answer is the same to the last bit in every mode.
    return "async" if "async" in allowed and program.monotone and suits_async(shard) else allowed[0]
