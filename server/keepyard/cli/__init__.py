"""The `keepyard` command. Each module here adds its commands to the groups in `root`."""

from keepyard.discovery import loading, modules_of


def main() -> None:
    with loading():
        from keepyard.cli.root import keepyard

        modules_of(__name__)
        modules_of("keepyard.operations")
    keepyard(prog_name="keepyard")
