"""Building the package on a machine that lacks Node, or that cannot reach npm's registry."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support.listener import listening
from support.programs import ROOT, need


@pytest.fixture
def clone(tmp_path):
    """The sources, with nothing built."""
    folder, left_out = tmp_path / "clone", shutil.ignore_patterns("vendor", "node_modules", "__pycache__")
    for name in ("server", "migrations"):
        shutil.copytree(ROOT / name, folder / name, ignore=left_out)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_the_build_borrows_node_only_when_the_machine_has_none_that_is_new_enough(clone, tmp_path):
    def borrows():
        ask = "from hatchling.build import get_requires_for_build_wheel as needs; print(needs())"
        return b"nodejs" in subprocess.check_output([sys.executable, "-c", ask], cwd=clone, env={"PATH": str(tmp_path)})

    assert borrows()
    for version, is_too_old in (("v12.22.9", True), ("v22.20.0", False)):
        for program in (tmp_path / "node", tmp_path / "npm"):
            program.write_text(f"#!/bin/sh\necho {version}\n")
            program.chmod(0o755)
        assert borrows() == is_too_old


def test_a_server_that_was_built_without_its_libraries_runs_and_says_why(yard, clone, tmp_path):
    path = os.pathsep.join([os.path.dirname(need("npm")), os.environ["PATH"]])
    with listening(lambda _: (403, {}, {})) as registry:
        variables = {"PATH": path, "HOME": str(tmp_path), "NPM_CONFIG_REGISTRY": registry}
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=clone, env=variables, check=True
        )
    zipfile.ZipFile(next(clone.glob("dist/*.whl"))).extractall(tmp_path / "site")
    yard.variables["PYTHONPATH"] = str(tmp_path / "site")
    output = yard.serve_process().output
    assert "npm could not download them (E403)" in output and "NPM_CONFIG_REGISTRY" in output
