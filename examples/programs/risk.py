"""Risk that spreads from flagged accounts to those they deal with, either way, and fades with each step.

The starting table gives `risk` for the flagged accounts. Each account ends with the highest risk that reaches it, and
the `source` of that risk.
"""

import sesqui as sq


def init(v, run):
    if v.risk > 0:
        v.source = v.number
    return v.risk > 0


def apply(v, strongest, run):
    if strongest[0] < run.floor or strongest <= (v.risk, v.source):
        return False
    v.risk, v.source = strongest
    return True


program = sq.Program(
    state={"risk": 0.0, "source": -1},
    id_fields=("source",),
    parameters={"fade": 0.5, "floor": 0.01},
    message=(float, int),
    combine=sq.MAX,
    along="both",
    monotone=True,
    modes=("sync", "hybrid", "async"),
    init=init,
    scatter=lambda v, run: (v.risk * run.fade, v.source),
    apply=apply,
)
