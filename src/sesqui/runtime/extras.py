"""What a feature says when its optional libraries are not installed."""

import re
from contextlib import suppress

from sesqui.runtime.errors import InputError


def missing_extra(feature: str, extra: str, remark: str = "") -> InputError:
    """Sesqui is not on PyPI, so no command may ask pip for it by name."""
    advice = f'run pip install ".[{extra}]" in a clone of Sesqui'
    if libraries := _libraries_of(extra):
        advice += ", or anywhere pip install " + " ".join(f'"{library}"' for library in libraries)
    return InputError(f"{feature} needs the extra {extra}: {advice}" + (remark and f". {remark}"))


def _libraries_of(extra: str) -> list[str]:
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):  # A bare source tree.
        marker = re.compile(rf"""extra == ['"]{extra}['"]""")
        return sorted(
            {line.partition(";")[0].strip() for line in metadata.requires("sesqui") or () if marker.search(line)}
        )
    return []
