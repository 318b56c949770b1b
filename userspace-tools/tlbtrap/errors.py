"""Defines the one exception that users see."""


class TlbtrapError(Exception):
    """A failure that is reported as `tlbtrap: message`, with no traceback."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
