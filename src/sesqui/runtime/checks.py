"""Checks of the options that users pass."""

from numbers import Integral

from sesqui.runtime.errors import InputError


def require_whole_number(name: str, value: object, least: int | None = None) -> None:
    if not isinstance(value, Integral) or (least is not None and int(value) < least):
        raise InputError(f"{name} must be a whole number{'' if least is None else f' from {least} up'}, not {value!r}")
