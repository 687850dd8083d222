"""The `keepyard` command. Each module here adds its commands to the groups in `root`."""

from keepyard.cli.root import keepyard
from keepyard.discovery import modules_of


def main() -> None:
    modules_of(__name__)
    keepyard(prog_name="keepyard")
