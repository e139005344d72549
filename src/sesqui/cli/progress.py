"""One line on the terminal that says what a slow run is doing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

_PATIENCE = 0.5
_REFRESH = 0.1


class _Display:
    def __init__(self) -> None:
        self._hidden = threading.Event()
        self._drawing = threading.Lock()

    @contextmanager
    def shown_if_slow(self) -> Iterator[None]:
        if sys.stderr.isatty():
            self._hidden.clear()
            threading.Thread(target=self._draw, daemon=True).start()
        try:
            yield
        finally:
            self.hide()

    def hide(self) -> None:
        """Return when the line is gone for good."""
        self._hidden.set()
        with self._drawing:
            pass

    def _draw(self) -> None:
        began = time.monotonic()
        if self._hidden.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn

        from sesqui.runtime.progress import under_way
        from sesqui.runtime.wording import printable

        progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TaskProgressColumn(),
            TextColumn("{task.fields[elapsed]}", style="dim"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        progress.add_task("Working", total=None, elapsed="")
        [line] = progress.tasks
        first_seen: dict[str, float] = {}
        with self._drawing:
            if self._hidden.is_set():
                return
            with progress:
                while not self._hidden.wait(_REFRESH):
                    now, activities = time.monotonic(), list(under_way)
                    first_seen = {entry.label: first_seen.get(entry.label, now) for entry in activities}
                    # The innermost activity that has lasted: brief ones would only flicker.
                    lasting = [entry for entry in activities if now - first_seen[entry.label] > 3 * _REFRESH]
                    line.description, line.completed, line.total = (
                        (printable(lasting[-1].label), lasting[-1].done, lasting[-1].total)
                        if lasting
                        else ("Working", 0, None)
                    )
                    line.fields["elapsed"] = timedelta(seconds=int(now - began))
                    progress.refresh()


display = _Display()
