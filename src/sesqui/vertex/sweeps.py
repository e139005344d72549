"""Rounds of a program whose vertices are always active: sweeps over the tiles, with no frontier to keep."""

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.progress import Activity
from sesqui.runtime.threads import run_tasks
from sesqui.vertex.execution import Execution


def run_sweeps(execution: Execution, progress: Activity) -> None:
    kernels, columns, size = execution.kernels, execution.columns, execution.shard.size
    tiles = execution.edges.tiles
    tiles = tiles._replace(weights=execution.weights_of(tiles))
    heaviest_first = np.argsort(-np.diff(tiles.tile_edges[tiles.band_tiles]), kind="stable").tolist()
    bounds = tiles.band_targets.tolist()
    messages, next_messages = np.empty(size, execution.message_type), np.empty(size, execution.message_type)

    def fresh_totals(band: int) -> Array:
        return np.full(bounds[band + 1] - bounds[band], execution.identity)

    def start(band: int) -> None:
        kernels.init_all(bounds[band], bounds[band + 1], columns, fresh_totals(band), messages, runs[band:])

    def sweep(band: int) -> None:
        totals = fresh_totals(band)  # Applied at once, so they never leave the cache.
        kernels.sweep_all(band, tiles, messages, totals, runs[band:])
        kernels.apply_all(bounds[band], bounds[band + 1], columns, totals, next_messages, runs[band:])

    runs = execution.runs(len(heaviest_first))
    run_tasks(start, heaviest_first)
    execution.end_round(runs)
    while execution.may_go_on:
        execution.begin_rounds("sweep")
        runs = execution.runs(len(heaviest_first))
        run_tasks(sweep, heaviest_first)
        execution.end_round(runs)
        messages, next_messages = next_messages, messages
        progress.done = execution.rounds
