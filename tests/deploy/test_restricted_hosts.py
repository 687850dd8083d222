"""On a host that restricts the sandbox, the operator and the caller are told the cause and the remedy."""

import json
import subprocess
import sys

import pytest

from keepyard.sandbox.diagnosis import diagnose
from support.agents import agent_of, approve, tool
from support.programs import missing, need

APPARMOR = "kernel.apparmor_restrict_unprivileged_userns"


def restricted(command):
    """Starts a program as an ordinary user, in namespaces of its own in which `command` has run."""
    own = [need("unshare"), "--user", "--mount", "--map-user=1000", "--map-group=1000", "--keep-caps"]
    launcher = [*own, "sh", "-c", f'{command} && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"', "sh"]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        missing("permission to make a user namespace")
    return [*launcher, sys.executable, "-m", "keepyard"]


@pytest.mark.parametrize(
    ("restriction", "cause", "remedy"),
    [
        ("echo 0 > /proc/sys/user/max_user_namespaces", "(user.max_user_namespaces)", ["aise that limit"]),
        ("mount -t tmpfs hidden /proc/fs", "namespaces or mounts", ["ProtectKernelTunables", "compose.sandbox.yaml"]),
    ],
    ids=["no user namespaces", "part of /proc hidden"],
)
def test_doctor_and_a_tools_error_name_a_real_restriction(yard, restriction, cause, remedy):
    need("bwrap")
    keepyard = restricted(restriction)
    agent = agent_of(yard, tool("count", "echo 1"))
    approve(yard)

    findings = json.loads(yard.cli("doctor", "--json", program=keepyard).stdout)
    (finding,) = [each for each in findings if each["check"] == "sandbox"]
    assert finding["level"] == "warning" and cause in finding["message"] and "bwrap:" in finding["message"]
    assert any(each in finding["remedy"] for each in remedy)

    error = str(yard.serve_process(program=keepyard).tool(agent, "count"))
    assert cause in error and any(each in error for each in remedy) and "bwrap:" not in error


@pytest.mark.parametrize(
    ("said", "settings", "contained", "told"),
    [
        ("setting up uid map: Permission denied", {APPARMOR: 1}, False, "profile bwrap-userns-restrict"),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", {APPARMOR: 1}, False, APPARMOR),
        ("setting up uid map: Permission denied", {APPARMOR: 1}, True, "deploy/keepyard.apparmor"),
        ("setting up uid map: Permission denied", {APPARMOR: 0}, False, "bubblewrap fails to start"),
        # Docker's own profiles come first, whatever the host's are.
        ("No permissions to create new namespace", {APPARMOR: 1}, True, "compose.sandbox.yaml"),
        ("Failed to make / slave: Permission denied", {APPARMOR: 1}, True, "compose.sandbox.yaml"),
        ("No permissions to create a new namespace", {}, False, "RestrictNamespaces"),
        ("No permissions to create a new namespace", {"kernel.unprivileged_userns_clone": 0}, True, "userns_clone"),
        ("Unknown option --disable-userns", {APPARMOR: 1}, False, "0.8 or newer"),
    ],
)
def test_a_restriction_that_no_test_can_set_up_is_known_by_its_signs(tmp_path, said, settings, contained, told):
    (tmp_path / "proc/sys/kernel").mkdir(parents=True)
    for name, value in settings.items():
        (tmp_path / "proc/sys" / name.replace(".", "/")).write_text(f"{value}\n")
    if contained:
        (tmp_path / ".dockerenv").touch()
    problem = diagnose("ended with status 1", f"bwrap: {said}", tmp_path)
    assert told in f"{problem.cause} {problem.remedy}"
