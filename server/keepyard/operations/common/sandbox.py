"""The process's sandbox, and what `doctor` says of it."""

from collections.abc import Iterator

from keepyard.operations.common.doctor_checks import Finding, ok, warning
from keepyard.operations.common.services import Services
from keepyard.sandbox.bubblewrap import Sandbox
from keepyard.sandbox.diagnosis import MANUAL


def sandbox_of(services: Services) -> Sandbox:
    return services.part(_sandbox)


def _sandbox(services: Services) -> Sandbox:
    return Sandbox(services.settings)


def check_sandbox(services: Services) -> Iterator[Finding]:
    if problem := sandbox_of(services).problem():
        yield warning(
            f"No script from a vault can run, because {problem}. {problem.detail}".rstrip(),
            f"{problem.remedy[0].upper()}{problem.remedy[1:]}. See {MANUAL}.",
        )
    else:
        yield ok("Bubblewrap works, so approved scripts can run.")
