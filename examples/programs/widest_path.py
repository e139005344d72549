"""Widest path: the largest capacity that one path from a root can carry to each vertex."""

import math

import sesqui as sq


def init(v, run):
    if v.is_root:
        v.width = math.inf
    return v.is_root


def apply(v, width, run):
    is_wider = width > v.width
    v.width = max(v.width, width)
    return is_wider


program = sq.Program(
    state={"width": 0.0},
    message=float,
    combine=sq.MAX,
    monotone=True,
    modes=("sync", "hybrid", "async"),
    init=init,
    scatter=lambda v, run: v.width,
    gather=lambda width, weight, run: min(width, weight),
    apply=apply,
    priority=lambda v, run: 1 / v.width,
)
