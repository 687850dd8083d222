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


@pytest.mark.parametrize("has_npm", [False, True])
def test_a_server_that_was_built_without_its_libraries_runs_and_says_why(yard, clone, tmp_path, has_npm):
    path = os.pathsep.join([os.path.dirname(need("npm")), os.environ["PATH"]]) if has_npm else str(tmp_path)
    with listening(lambda _: (403, {}, {})) as registry:
        variables = {"PATH": path, "HOME": str(tmp_path), "NPM_CONFIG_REGISTRY": registry}
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=clone, env=variables, check=True
        )
    zipfile.ZipFile(next(clone.glob("dist/*.whl"))).extractall(tmp_path / "site")
    yard.variables["PYTHONPATH"] = str(tmp_path / "site")
    output = yard.serve_process().output
    assert ("npm could not download them (E403)" if has_npm else "There was no Node.js") in output
    assert "Install Node.js 20 or newer" in output and "NPM_CONFIG_REGISTRY" in output
