"""The object that NetworkX dispatches to."""


class Backend:
    """NetworkX looks its functions up here by name."""
