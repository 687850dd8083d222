"""The tests run the versions that ship, and the manual says where they do not."""

import re
import subprocess

import pytest

from support.deployment import DEPLOY, compose
from support.postgres import postgres_programs
from support.programs import ROOT, missing, need

SIGNIFICANT = {"postgres": 1, "caddy": 2, "meilisearch": 2}
"""How many of a version's numbers name a release. The rest count its fixes."""
OLDER = {"meilisearch": "1.5"}
"""What is tested instead, where conda-forge lacks the release that ships."""


def release(name, text):
    return ".".join(re.search(r"\d+(\.\d+)+", text)[0].split(".")[: SIGNIFICANT[name]])


def images():
    services = compose("--profile", "tls")["services"]
    return {name: service["image"] for name, service in services.items() if "image" in service}


@pytest.mark.parametrize("name", SIGNIFICANT)
def test_the_release_under_test_is_the_one_that_ships(name):
    program = postgres_programs() / name if name == "postgres" else need(name)
    tested = release(name, subprocess.check_output([program, "--version"], text=True))
    wanted = OLDER.get(name) or release(name, images()[name])
    if tested != wanted:
        missing(f"{name} {wanted}, but {program} is {tested}: run .ci/install")


def test_kubernetes_ships_the_images_that_compose_does():
    manifests = "".join(file.read_text() for file in (DEPLOY / "kubernetes").glob("*.yaml"))
    shipped = images()
    assert set(re.findall(r"image: (\S+:\S+)", manifests)) == {shipped["postgres"], shipped["meilisearch"]}


def test_the_manual_says_what_ships_and_what_is_tested():
    rows = re.findall(r"^\| (\w+) \| ([\d.]+) \| \**([\d.]+)", (ROOT / "docs/hosting/install.md").read_text(), re.M)
    shipped = {name: release(name, image) for name, image in images().items()}
    assert {name.lower(): (ships, tested) for name, ships, tested in rows} == {
        name: (version, OLDER.get(name, version)) for name, version in shipped.items()
    }
