"""What NetworkX learns about the back end when it is imported."""

from typing import Any


def backend_info() -> dict[str, Any]:
    """The entry point that every ``import networkx`` calls."""
    return {"backend_name": "sesqui", "project": "Sesqui", "package": "sesqui", "functions": {}}
