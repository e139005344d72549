"""The errors that users see."""


class InputError(ValueError):
    """The data or an option is wrong. The message names the place and the cause."""


class ProgramError(InputError):
    """A vertex program has a mistake. The message points at its line."""


class VerificationError(RuntimeError):
    """An independent check found that an answer is wrong."""
