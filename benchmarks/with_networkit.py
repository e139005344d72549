"""Label propagation and core numbers beside NetworKit, which must be installed: python -m benchmarks.with_networkit"""

from pathlib import Path

import networkit
import numpy as np
import typer

import sesqui as sq
from benchmarks.report import Table, ratio, seconds
from benchmarks.suite import FULL_SCALE, WEB, WORK, Settings, SuiteGraph
from benchmarks.timing import timed
from sesqui.runtime.threads import thread_count

_ROUNDS = 10


def main(graph: str = "kron", scale: int = FULL_SCALE, work: Path = WORK) -> None:
    work.mkdir(parents=True, exist_ok=True)
    suite = SuiteGraph(graph, Settings(work, scale, thread_count(), WEB, quick=True))
    src, dst = suite.array("src"), suite.array("dst")
    ours = sq.from_edges(src, dst, directed=False, vertices=np.arange(suite.vertices)).build()
    sq.cores(ours), sq.label_propagation(ours, iterations=1)  # Compiling.
    networkit.setNumberOfThreads(thread_count())
    theirs = networkit.GraphFromCoo((np.ones(len(src)), (src.astype(np.uint64), dst.astype(np.uint64))), suite.vertices)
    table = Table("Kernel           ", "Sesqui s", "NetworKit s", "Ratio", "NetworKit's rounds")

    mine, result = timed(lambda: sq.cores(ours))
    peers, cores = timed(networkit.centrality.CoreDecomposition(theirs).run)
    np.testing.assert_array_equal(result.values, cores.scores())
    table.row("cores", seconds(mine), seconds(peers), ratio(peers / mine), "")

    # PLP updates in place and in no fixed order, so its labels are not comparable. It may stop before the limit.
    mine, _ = timed(lambda: sq.label_propagation(ours, iterations=_ROUNDS))
    peers, labels = timed(networkit.community.PLP(theirs, updateThreshold=0, maxIterations=_ROUNDS).run)
    table.row("label propagation", seconds(mine), seconds(peers), ratio(peers / mine), str(labels.numberOfIterations()))


if __name__ == "__main__":
    typer.run(main)
