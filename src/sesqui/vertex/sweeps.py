"""Rounds of a program whose vertices are always active, so that there is no frontier to keep.

Synchronous rounds sweep the tiles from one array of messages into another. Hybrid rounds pull and apply a vertex at a
time in one array, so that later vertices see the new values (Gauss-Seidel).
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from sesqui.graph.exchange.phase import Cargo, Work
from sesqui.graph.shard import Flow
from sesqui.runtime.arrays import Array
from sesqui.runtime.progress import Activity
from sesqui.runtime.threads import split
from sesqui.vertex.conversions import overwrite
from sesqui.vertex.execution import Execution

Range = tuple[int, int]


class _Bands:
    """The bands of one flow's tiles, heaviest first."""

    def __init__(self, execution: Execution, flow: Flow) -> None:
        self.flow, self.tiles = flow, execution.tiles(flow.edges)
        ranges = list(pairwise(self.tiles.band_targets.tolist()))
        self.number_of = {start: band for band, (start, _) in enumerate(ranges)}
        order = np.argsort(-np.diff(self.tiles.tile_edges[self.tiles.band_tiles]), kind="stable").tolist()
        masters = execution.shard.masters.count
        self.of_masters = [
            (ranges[band][0], min(ranges[band][1], masters)) for band in order if ranges[band][0] < masters
        ]
        self.of_mirrors = [ranges[band] for band in order if ranges[band][0] >= masters]


def _work(ranges: list[Range], compute: Callable[[int, int, int], object]) -> Work:
    return Work(ranges, lambda task: compute(task, *ranges[task]))


class Sweeps:
    def __init__(self, execution: Execution) -> None:
        self._execution, self._kernels, size = execution, execution.kernels, execution.shard.size
        self._turns = [_Bands(execution, flow) for flow in execution.flows]
        self._messages = np.empty(size, execution.message_type)
        self._next_messages = self._messages if execution.mode == "hybrid" else np.empty_like(self._messages)
        self._totals = np.empty(size if any(flow.targets for flow in execution.flows) else 0, execution.total_type)

    def run(self, progress: Activity) -> None:
        execution = self._execution
        self._apply(self._kernels.init_all, self._bands.of_masters, self._empty_totals)
        while execution.may_go_on:
            bands = self._bands
            direction = "sweep" if execution.mode == "sync" else "pull"
            execution.begin_round(direction, execution.shard.masters.count, len(bands.flow.edges))
            if execution.mode == "hybrid":
                self._round_in_place(bands)
            elif bands.flow.targets:
                self._reduce(bands, bands.of_masters)
                self._apply(self._kernels.apply_all, bands.of_masters, lambda start, stop: self._totals[start:stop])
            else:  # A band's totals are complete, so they are applied at once and never leave the cache.
                self._apply(self._kernels.apply_all, bands.of_masters, partial(self._swept, bands))
            progress.done = execution.rounds

    @property
    def _bands(self) -> _Bands:
        """Those of the coming round."""
        return self._turns[self._execution.rounds % len(self._turns)]

    def _empty_totals(self, start: int, stop: int) -> Array:
        return np.full(stop - start, self._execution.identity)

    def _swept(self, bands: _Bands, start: int, stop: int, totals: Array | None = None) -> Array:
        totals = np.empty(stop - start, self._execution.total_type) if totals is None else totals[start:stop]
        totals.fill(self._execution.identity)
        self._kernels.sweep_all(bands.number_of[start], bands.tiles, self._messages, totals, self._execution.run)
        return totals

    def _reduce(self, bands: _Bands, of_masters: list[Range]) -> None:
        # Mirrors first: their totals travel while the masters' are computed.
        work = _work(
            bands.of_mirrors + of_masters, lambda _, start, stop: self._swept(bands, start, stop, self._totals)
        )
        bands.flow.targets.reduce(
            Cargo(None, self._totals, partial(self._kernels.add_partial_totals, totals=self._totals)), work
        )

    def _round_in_place(self, bands: _Bands) -> None:
        execution, masters = self._execution, self._execution.shard.masters.count
        kernel = partial(self._kernels.pull_and_apply, rows=execution.rows(bands.flow.edges.by_target))
        if bands.flow.targets:
            self._totals[:masters] = execution.identity
            self._reduce(bands, [])
            self._apply(kernel, split(masters), lambda start, stop: self._totals[start:stop])
        else:
            self._apply(kernel, sorted(bands.of_masters), self._empty_totals)

    def _apply(self, kernel: Callable[..., None], ranges: list[Range], totals_of: Callable[[int, int], Array]) -> None:
        """Apply and scatter on the masters, and broadcast their messages as they become ready."""
        execution, messages = self._execution, self._next_messages
        runs = execution.runs(len(ranges))

        def apply(task: int, start: int, stop: int) -> None:
            kernel(start, stop, execution.columns, totals_of(start, stop), messages, runs[task:])

        if execution.rounds_left:
            cargo = Cargo(None, messages, partial(overwrite, messages=messages))
            self._bands.flow.sources.broadcast(cargo, _work(ranges, apply))
        else:
            _work(ranges, apply).run()
        execution.add_sums(runs)
        execution.end_round()
        self._messages, self._next_messages = messages, self._messages
