import subprocess
import sys

from faults.machines import private_network
from support.programs import ROOT, missing, need


def test_replicas_that_are_killed_paused_and_cut_off_lose_and_spoil_nothing(postgres):
    for program in ("caddy", "nsenter"):
        need(program)
    probe = [*private_network(), need("ip"), "link", "add", "near", "type", "veth", "peer", "name", "far"]
    if subprocess.run(probe, capture_output=True).returncode:
        missing("permission to make network namespaces and veth pairs")
    command = [sys.executable, "-m", "faults.replicas", "--replicas", "2", "--seconds", "0"]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "1 kills, 1 pauses and 1 partitions" in done.stdout
