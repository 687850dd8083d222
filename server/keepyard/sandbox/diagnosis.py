"""Works out why bubblewrap failed, from what it said and from the kernel's settings."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from keepyard.errors import Unavailable

MANUAL = "docs/hosting/sandbox.md"


@dataclass(frozen=True, slots=True)
class Problem:
    """Why the sandbox does not work. Any user may be told its cause and remedy."""

    cause: str
    """Worded to follow "because"."""
    remedy: str
    """Worded to follow "the operator should"."""
    detail: str = ""
    """For the operator alone, since it may name paths on the server."""

    def __str__(self) -> str:
        return f"this server has no working sandbox: {self.cause}"

    @property
    def advice(self) -> str:
        return f"Its operator should {self.remedy} (see {MANUAL})."

    def refusal(self, what: str) -> Unavailable:
        return Unavailable(f"{what} cannot run, because {self}.", self.advice)


def diagnose(failure: str, said: str, root: Path = Path("/")) -> Problem:
    """`said` is bubblewrap's standard error. `root` is where `/proc` and a container's marks are looked for."""
    detail = f"Bubblewrap {failure}: {said}" if said else f"Bubblewrap {failure}."
    return Problem(*_cause_and_remedy(said, root), detail)


def _cause_and_remedy(said: str, root: Path) -> tuple[str, str]:
    contained = any((root / mark).exists() for mark in (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io"))
    if "Unknown option" in said:
        return "its bubblewrap is too old", "install bubblewrap 0.8 or newer"
    if "ENOSPC" in said or _setting(root, "user.max_user_namespaces") == "0":
        return (
            "its host has turned user namespaces off, or used them up (user.max_user_namespaces)",
            "raise that limit with sysctl on the host",
        )
    if _setting(root, "kernel.unprivileged_userns_clone") == "0":
        return (
            "its host allows user namespaces only to root (kernel.unprivileged_userns_clone)",
            "set that to 1 with sysctl on the host",
        )
    # AppArmor usually lets the namespace be made, and refuses the first step that needs a capability in it.
    is_restricted = _setting(root, "kernel.apparmor_restrict_unprivileged_userns") not in (None, "0")
    if is_restricted and re.search("uid map|RTM_NEW|namespace failed: Permission denied", said):
        return (
            "AppArmor on its host restricts user namespaces (kernel.apparmor_restrict_unprivileged_userns)",
            "load deploy/keepyard.apparmor on the host, and run the container under that profile"
            if contained
            else "load the AppArmor profile bwrap-userns-restrict",
        )
    if os.geteuid() == 0 and re.search("setpriv|namespace failed: Operation not permitted", said):
        return "it runs as root, but may not start the sandbox as another user", "run Keepyard as an ordinary user"
    if re.search("No permissions to create|namespace failed|Failed to make / slave|mount proc|pivot_root", said):
        if contained:
            return (
                "its container forbids the namespaces or mounts that bubblewrap makes",
                "lift the container's profiles, which deploy/compose.sandbox.yaml does under Compose",
            )
        return (
            "it is forbidden the namespaces or mounts that bubblewrap makes",
            "take such options as RestrictNamespaces and ProtectKernelTunables out of its service",
        )
    return "bubblewrap fails to start", "check that user namespaces are allowed, and what bubblewrap says in `doctor`"


def _setting(root: Path, name: str) -> str | None:
    """None if this kernel has no such setting, and empty if only root may read it."""
    try:
        return (root / "proc/sys" / name.replace(".", "/")).read_text().strip()
    except FileNotFoundError:
        return None
    except OSError:
        return ""
