"""Rounds of a program whose vertices are always active: sweeps over the tiles, with no frontier to keep."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from sesqui.graph.phase import Cargo, Work
from sesqui.runtime.arrays import Array
from sesqui.runtime.progress import Activity
from sesqui.vertex.conversions import overwrite
from sesqui.vertex.execution import Execution


class Sweeps:
    def __init__(self, execution: Execution) -> None:
        self._execution, self._kernels, self._flow = execution, execution.kernels, execution.flow
        self._tiles = tiles = execution.tiles(execution.flow.edges)
        size, self._masters = execution.shard.size, execution.shard.masters.count
        self._ranges = list(pairwise(tiles.band_targets.tolist()))
        heaviest_first = np.argsort(-np.diff(tiles.tile_edges[tiles.band_tiles]), kind="stable").tolist()
        self._master_bands = [band for band in heaviest_first if self._ranges[band][0] < self._masters]
        self._mirror_bands = [band for band in heaviest_first if self._ranges[band][0] >= self._masters]
        self._messages, self._next_messages = np.empty((2, size), execution.message_type)
        self._totals = np.empty(size if self._flow.targets else 0, execution.total_type)

    def run(self, progress: Activity) -> None:
        execution = self._execution
        self._apply(self._kernels.init_all, self._empty_totals)
        while execution.may_go_on:
            execution.begin_rounds("sweep")
            if self._flow.targets:
                self._sweep_and_reduce()
                self._apply(self._kernels.apply_all, lambda band: self._totals[slice(*self._ranges[band])])
            else:  # A band's totals are complete, so they are applied at once and never leave the cache.
                self._apply(self._kernels.apply_all, lambda band: self._sweep(band, self._empty_totals(band)))
            progress.done = execution.rounds

    def _empty_totals(self, band: int) -> Array:
        return np.full(self._ranges[band][1] - self._ranges[band][0], self._execution.identity)

    def _sweep(self, band: int, totals: Array) -> Array:
        self._kernels.sweep_all(band, self._tiles, self._messages, totals, self._execution.run)
        return totals

    def _work(self, bands: list[int], compute: Callable[[int], object]) -> Work:
        return Work([self._ranges[band] for band in bands], lambda task: compute(bands[task]))

    def _sweep_and_reduce(self) -> None:
        def sweep(band: int) -> None:
            totals = self._totals[slice(*self._ranges[band])]
            totals.fill(self._execution.identity)
            self._sweep(band, totals)

        # Mirrors first: their totals travel while the masters' are computed.
        cargo = Cargo(None, self._totals, partial(self._kernels.add_partial_totals, totals=self._totals))
        self._flow.targets.reduce(cargo, self._work(self._mirror_bands + self._master_bands, sweep))

    def _apply(self, kernel: Callable[..., None], totals_of: Callable[[int], Array]) -> None:
        """Apply and scatter on the masters, and broadcast their messages as they become ready."""
        execution, messages = self._execution, self._next_messages
        runs = execution.runs(len(self._ranges))

        def apply(band: int) -> None:
            start, stop = self._ranges[band]
            kernel(start, min(stop, self._masters), execution.columns, totals_of(band), messages, runs[band:])

        work = self._work(self._master_bands, apply)
        if execution.rounds_left:
            self._flow.sources.broadcast(Cargo(None, messages, partial(overwrite, messages=messages)), work)
        else:
            work.run()
        execution.end_round(runs)
        self._messages, self._next_messages = messages, self._messages
