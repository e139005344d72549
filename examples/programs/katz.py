"""Katz centrality: a vertex scores `beta`, plus `alpha` times the scores of those that point at it."""

import sesqui as sq


def apply(v, total, run):
    score = run.beta + run.alpha * total
    run.sums.change += abs(score - v.score)
    v.score = score


program = sq.Program(
    state={"score": 0.0},
    parameters={"alpha": 0.05, "beta": 1.0, "tol": 1e-9},
    message=float,
    combine=sq.SUM,
    always_active=True,
    modes=("sync", "hybrid"),
    sums=("change",),
    scatter=lambda v, run: v.score,
    gather=lambda score, weight, run: score * weight,
    apply=apply,
    # Scores that grow without bound end as NaN, which halts too: alpha must be below 1 / the largest eigenvalue.
    halt=lambda run: not run.last.change > run.tol * run.vertices,
)
