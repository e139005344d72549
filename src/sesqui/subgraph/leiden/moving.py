"""Sweeps of `moves` over one level, on threads and on ranks.

The first thread leads: it commits, and offers the other steps as tickets that any thread may take. It waits only for
tickets that were taken, so a thread that has lost its core holds nobody up. Ranks choose for the rows that they hold,
tell each other, and all commit the same moves.
"""

from random import Random
from typing import Any

import numpy as np

from sesqui.graph.ids.id_table import mix
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import compare_and_swap, fetch_add, load_fresh, yield_core
from sesqui.runtime.team import call_off, is_called_off, new_barrier
from sesqui.runtime.threads import run_team, thread_count
from sesqui.subgraph.leiden.levels import Level, from_all
from sesqui.subgraph.leiden.merging import NO_GROUP
from sesqui.subgraph.leiden.moves import STAY, WOKEN, State, choose, commit, count_groups, enqueue, wake
from sesqui.subgraph.leiden.tally import Rows, Tally, new_tally

# Items of the board that the threads share. Those that all of them write have cache lines of their own.
_STAGE, _FIRST, _STOP, _QUEUED, _SWEEPS, _FREE, _GAINED, _FIRST_TICKET, _SPAN = range(9)
_OFFERED, _TAKEN, _DONE, _BOARD_SIZE = 16, 32, 48, 64
_BEGUN, _CHOSEN, _COMMITTED, _ENDED = range(4)

_LARGEST_BATCH = 4096
_LEAST_BATCHES = 32
_MOST_SWEEPS = 32
_LEAST_GAIN = 1e-4
"""Of modularity, in a sweep that is followed by another."""
_TICKETS_PER_THREAD = 8
_ENDS_PER_THREAD = 1 << 15
_ENDS_PER_CALL = 1 << 24
_SPINS_BEFORE_YIELDING = 2000
_NO_FENCES = np.zeros(0, np.uint32)
_CHOICE = np.dtype([("place", np.uint32), ("target", np.uint32), ("link_gain", np.int64)])


def _salt_of_sweep(board: Array, salt: int) -> Any:
    return mix(np.uint64(salt) + np.uint64(board[_SWEEPS]))


def _next_stage(state: State, board: Array, scale: float, least_gain: int, salt: int) -> int:
    """Do what one thread must, and return how many vertices the threads then share."""
    if board[_STAGE] == _CHOSEN:
        board[_FREE], gained = commit(state, board[_FIRST], board[_STOP], board[_FREE], scale)
        board[_STAGE] = _COMMITTED
        board[_GAINED] = min(board[_GAINED] + np.ceil(gained), least_gain + 1.0)
        return 0 if len(state.fences) else int(board[_STOP] - board[_FIRST])
    if board[_STAGE] == _BEGUN:
        board[_FREE] = count_groups(state)
    if board[_STOP] == board[_QUEUED]:
        is_worth_it = board[_STAGE] == _BEGUN or (board[_GAINED] > least_gain and board[_SWEEPS] < _MOST_SWEEPS)
        board[_SWEEPS] += 1
        board[_QUEUED] = enqueue(state, _salt_of_sweep(board, salt)) if is_worth_it else 0
        board[_STOP], board[_GAINED] = 0, 0
    board[_FIRST] = board[_STOP]
    board[_STOP] = min(board[_QUEUED], board[_FIRST] + min(_LARGEST_BATCH, board[_QUEUED] // _LEAST_BATCHES + 1))
    board[_STAGE] = _CHOSEN if board[_QUEUED] else _ENDED
    return int(board[_STOP] - board[_FIRST])


@kernel
def _work(
    leads: bool,
    team: int,
    budget: int,
    rows: Rows,
    state: State,
    tally: Tally,
    board: Array,
    barrier: Array,
    scale: float,
    least_gain: int,
    salt: int,
) -> None:
    """The leader returns when the stages that it has offered exceed its budget of vertices; others when called off."""
    spins = 0
    while True:
        ticket, offered = load_fresh(board, _TAKEN), load_fresh(board, _OFFERED)
        if ticket < offered:
            if compare_and_swap(board, _TAKEN, ticket, ticket + 1):
                start = board[_FIRST] + (ticket - board[_FIRST_TICKET]) * board[_SPAN]
                stop = min(start + board[_SPAN], board[_STOP])
                if board[_STAGE] == _CHOSEN:
                    choose(rows, state, tally, board[_FIRST], start, stop, scale, _salt_of_sweep(board, salt))
                else:
                    wake(rows, state, board[_FIRST], start, stop)
                fetch_add(board, _DONE, 1)
                spins = 0
        elif leads and load_fresh(board, _DONE) == offered:
            if budget <= 0 or board[_STAGE] == _ENDED:
                return
            vertices = _next_stage(state, board, scale, least_gain, salt)
            budget -= vertices + 1
            board[_FIRST_TICKET] = offered
            board[_SPAN] = vertices // (team * _TICKETS_PER_THREAD if team > 1 else 1) + 1
            fetch_add(board, _OFFERED, -(-vertices // board[_SPAN]))
        else:
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:
                if not leads and is_called_off(barrier):
                    return
                yield_core()


def _share(level: Level, state: State, board: Array) -> None:
    """Tell the other ranks what the last stage found here, and hear theirs."""
    if board[_STAGE] == _CHOSEN:
        places = (state.targets[: board[_STOP] - board[_FIRST]] != STAY).nonzero()[0]
        own = np.empty(len(places), _CHOICE)
        own["place"], own["target"], own["link_gain"] = places, state.targets[places], state.link_gains[places]
        heard = from_all(level.cluster, own.view(np.uint8)).view(_CHOICE)
        state.targets[heard["place"]], state.link_gains[heard["place"]] = heard["target"], heard["link_gain"]
    elif board[_STAGE] == _COMMITTED and board[_STOP] == board[_QUEUED] and not len(state.fences):
        status = state.status[: level.size]
        woken = np.packbits(status == WOKEN)
        for theirs in level.cluster.exchange([woken] * level.cluster.size):
            woken = woken | theirs
        status[np.unpackbits(woken, count=level.size).view(np.bool_)] = WOKEN


class Mover:
    """Room for the sweeps over all levels of one graph. Its methods are collective."""

    def __init__(self, first: Level, seed: int) -> None:
        size, batch = first.size, min(first.size, _LARGEST_BATCH)
        self.volume = int(first.volumes.sum())
        self._random = Random(seed % 2**64)
        self._room = (
            np.zeros(size, np.uint8),
            np.empty(size, np.int64),
            np.empty(size, np.uint32),
            np.empty(size + 1, np.uint32),
            np.empty(size, np.uint32),
            np.empty(batch, np.uint32),
            np.empty(batch, np.int64),
        )
        self._tallies: list[Tally] = []

    def move(self, level: Level, labels: Array, resolution: float) -> int:
        """Improve the communities that `labels` gives, and return how many there are."""
        return self._sweep(level, State(level.live, level.volumes, labels, _NO_FENCES, *self._room), resolution)

    def refine(self, level: Level, labels: Array, resolution: float) -> tuple[Array, int]:
        """Connected groups within the communities: a label for each live vertex, and how many groups there are."""
        state = State(level.live, level.volumes, np.full(level.size, NO_GROUP), labels, *self._room)
        return state.labels, self._sweep(level, state, resolution)

    def _sweep(self, level: Level, state: State, resolution: float) -> int:
        board, barrier, is_shared = np.zeros(_BOARD_SIZE, np.int64), new_barrier(), level.cluster.size > 1
        team = 1 if level.ends < 2 * _ENDS_PER_THREAD else min(thread_count(), level.ends // _ENDS_PER_THREAD)
        budget = 1 if is_shared else _ENDS_PER_CALL * len(level.live) // (level.ends + level.size) + 1
        settings = resolution / self.volume, int(_LEAST_GAIN * self.volume / 2), self._random.getrandbits(62)
        while len(self._tallies) < team:
            self._tallies.append(new_tally(len(self._room[0])))

        def member(index: int) -> None:
            while True:
                _work(index == 0, team, budget, level.rows, state, self._tallies[index], board, barrier, *settings)
                if index or board[_STAGE] == _ENDED:
                    return call_off(barrier)
                if is_shared:
                    _share(level, state, board)

        if team == 1:
            member(0)
        else:
            run_team(team, member, lambda: call_off(barrier))
        return level.size - int(board[_FREE])
