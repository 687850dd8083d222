"""Where features add their checks to `keepyard doctor`."""

from collections.abc import Callable, Iterable
from typing import Literal

from keepyard.operations.services import Services
from keepyard.operations.shapes import Result


class Finding(Result):
    """What one check saw. Only the server's shell reads it, so it may name paths, but never a secret."""

    level: Literal["ok", "warning", "problem"]
    message: str
    remedy: str = ""
    check: str = ""


Check = Callable[[Services], Iterable[Finding]]

CHECKS: dict[str, Check] = {}


def doctor_check(name: str) -> Callable[[Check], Check]:
    """Register a check under a short name. It changes nothing lasting; if it raises, that is reported as a problem."""

    def register(function: Check) -> Check:
        assert name not in CHECKS, name
        CHECKS[name] = function
        return function

    return register


def ok(message: str) -> Finding:
    return Finding(level="ok", message=message)


def warning(message: str, remedy: str) -> Finding:
    """Something optional is missing, or trouble is near. `doctor` still exits 0."""
    return Finding(level="warning", message=message, remedy=remedy)


def problem(message: str, remedy: str) -> Finding:
    return Finding(level="problem", message=message, remedy=remedy)
