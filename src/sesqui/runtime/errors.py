"""The errors that users see."""


class InputError(ValueError):
    """The data or an option is wrong. The message names the place and the cause."""


class VerificationError(RuntimeError):
    """An independent check found that an answer is wrong."""
