"""The exceptions that Toprope raises."""


class Error(Exception):
    """A bad argument, or something missing from the machine. It is also the base of the others."""

    def __init__(self, message: str, file: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.file = file or None
        self.line = line or None

    @classmethod
    def at(cls, file: str, line: int, message: str) -> "Error":
        return cls(f"{file}:{line}: {message}", file, line)


class CompileError(Error):
    """The user's source cannot be compiled; `file` and `line` say where."""


class KernelError(Error):
    """A kernel could not go on, as a rule because it broke one; `file` and `line` say where."""


class UnsupportedError(KernelError):
    """A kernel ran into something that Toprope lacks. It may well be right on the chip."""


class InternalError(Error):
    """A fault in Toprope."""


class frameless:
    """An error of the user's that leaves this block has no traceback through Toprope (from Python 3.11 on)."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Error) and not isinstance(error, InternalError):
            error.__traceback__ = None
