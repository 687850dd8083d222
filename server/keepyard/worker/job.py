"""What a background job is."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from keepyard.extensions import ExtensionPoint
from keepyard.operations.common.services import Services


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    run: Callable[[Services, threading.Event], None]
    """One round of work. A long one should return soon after the event is set, at shutdown or on losing the lead."""
    every: float
    """Seconds between the end of one round and the start of the next."""
    everywhere: bool = False
    """Whether each worker runs it. Otherwise only the leader does, among all that share the data folder.

    A leader that was paused may finish a step beside the next leader, so each step must bear being taken twice.
    """


JOBS = ExtensionPoint[Job]()
