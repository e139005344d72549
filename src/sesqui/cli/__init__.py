"""The `sesqui` command. It imports the engine only when a command runs, so that help comes at once."""

import gc
import os


def main() -> None:
    """Set up a process that exists only to run one command, and run it."""
    from sesqui.cli import interrupts, joining

    interrupts.install()
    # Importing Numba makes much that lives on and little garbage; searching it would only cost time.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We use no BLAS, whose idle threads spin at first.

    with joining.as_task():
        from sesqui.cli.commands import app

        try:
            app(prog_name="sesqui")
        finally:
            gc.freeze()  # Spares the collections at exit.
