"""What the package raises, besides ValueError, TypeError and OSError."""

from .generated.backend import RefusalCode
from .generated.frame import CloseCode


def _name(enum: type, value: int) -> str:
    return next((name for name, known in vars(enum).items() if known == value), "Other")


class Closed(ConnectionError):
    """The connection is over. `code` is a `CloseCode`, or None if the server gave no reason."""

    def __init__(self, code: int | None, text: str) -> None:
        super().__init__(text if code is None else f"{_name(CloseCode, code)}: {text}")
        self.code = code
        self.text = text


class Refused(Exception):
    """The server refused a request. `code` is a `RefusalCode`."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"{_name(RefusalCode, code)}: {text}")
        self.code = code
        self.text = text


class Violation(Exception):
    """The server broke the protocol. `rule` is one of those in docs/protocol.md."""

    def __init__(self, rule: str, text: str) -> None:
        super().__init__(f"{rule}: {text}")
        self.rule = rule
        self.text = text
