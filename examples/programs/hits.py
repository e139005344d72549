"""HITS: good hubs point at good authorities. Odd rounds follow the edges, and even rounds go against them."""

import sesqui as sq


def scatter(v, run):
    return v.authority if run.round % 2 else v.hub


def apply(v, total, run):
    score = total / run.last.size if run.last.size else 0.0  # Scaled by the last round, so that scores stay in range.
    run.sums.size += score
    if run.round % 2:
        run.sums.change += abs(score - v.authority)
        v.authority = score
    else:
        run.sums.change += abs(score - v.hub)
        v.hub = score


def init(v, run):
    run.sums.size += v.hub


program = sq.Program(
    state={"hub": 1.0, "authority": 0.0},
    parameters={"tol": 1e-10},
    message=float,
    combine=sq.SUM,
    along=("out", "in"),
    always_active=True,
    sums=("size", "change"),
    init=init,
    scatter=scatter,
    gather=lambda score, weight, run: score * weight,
    apply=apply,
    halt=lambda run: run.round % 2 == 0 and run.last.change <= run.tol * run.last.size,
)
