"""Network namespaces that stand for machines. None has a name, so each goes when its last process does."""

import os
import subprocess
from contextlib import contextmanager

from support.programs import eventually, need

NETWORK = "10.77.0.0/16"


def private_network():
    """A prefix that runs a command in a network of its own, which it may configure."""
    as_user = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() else []
    return [need("unshare"), *as_user, "--net"]


def ip(*arguments, inside=()):
    return subprocess.run([*inside, need("ip"), *arguments], check=True, capture_output=True, text=True).stdout


def enter_empty_network():
    """Refuses to go on anywhere but in a namespace that is new."""
    assert not ip("-oneline", "address") and not ip("-oneline", "link", "show", "up"), "this network is in use"
    ip("link", "set", "lo", "up")


class Machine:
    """It has two cables to this process's network: one for the proxy, and one for the database."""

    def __init__(self, number, pid):
        self.inside = [need("nsenter"), f"--net=/proc/{pid}/ns/net"]
        self.address, self.database_client = f"10.77.{number}.2", f"10.77.{100 + number}.2"
        self.database_host, self._cable = f"10.77.{100 + number}.1", f"db{number}"
        ip("link", "set", "lo", "up", inside=self.inside)
        for name, subnet in ((f"web{number}", number), (self._cable, 100 + number)):
            ip("link", "add", name, "type", "veth", "peer", "name", name, "netns", str(pid))
            for end, inside in ((1, ()), (2, self.inside)):
                ip("address", "add", f"10.77.{subnet}.{end}/24", "dev", name, inside=inside)
                ip("link", "set", name, "up", inside=inside)

    def reach_database(self, reachable):
        """Neither end of a connection is told."""
        ip("link", "set", self._cable, "up" if reachable else "down")


@contextmanager
def machine(number):
    # This keeps the namespace for as long as its input is open.
    with subprocess.Popen([need("unshare"), "--net", "cat"], stdin=subprocess.PIPE) as keeper:
        eventually(lambda: os.readlink(f"/proc/{keeper.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        yield Machine(number, keeper.pid)
