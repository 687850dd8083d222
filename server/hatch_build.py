"""Bundles the web app's libraries with npm, when the package is built.

If they cannot be bundled, the package is built anyway, since agents need none of them. Pip hides a hook's warnings, so
the cause is written into the package, where `serve` and `doctor` find it.
"""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_INSTALL = ["ci", "--no-audit", "--no-fund", "--ignore-scripts", "--fetch-retries=1", "--fetch-timeout=60000"]
_SECONDS = 600


class BundleScripts(BuildHookInterface[Any]):
    @property
    def _web(self) -> Path:
        return Path(self.root) / "server" / "keepyard" / "web"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        record = self._web / "unbundled.txt"
        record.unlink(missing_ok=True)
        if not self._is_current() and (cause := _bundle(self._web / "bundle")):
            # An earlier version's bundle would not fit this version's pages.
            shutil.rmtree(self._web / "static" / "vendor", ignore_errors=True)
            record.write_text(cause, encoding="utf-8")
            self.app.display_warning(f"The web app's libraries were not bundled. {cause}")

    def _is_current(self) -> bool:
        sources, built = self._web / "bundle", self._web / "static" / "vendor" / "licences.txt"
        files = [*sources.glob("*.js*"), *sources.glob("*/*.js")]
        return built.exists() and built.stat().st_mtime >= max(file.stat().st_mtime for file in files)


def _bundle(sources: Path) -> str | None:
    """Returns the cause of a failure."""
    npm = shutil.which("npm")
    if npm is None:
        return "There was no Node.js with npm."
    for step, command in (("download them", _INSTALL), ("bundle them", ["run", "build"])):
        try:
            done = subprocess.run([npm, *command], cwd=sources, capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            return f"npm did not {step} within {_SECONDS // 60} minutes."
        except OSError as error:
            return f"npm could not be started ({error.strerror})."
        if done.returncode:
            # Only the code: the rest may name a registry with its password.
            code = re.search(r"^npm (?:error|ERR!) code (\w+)", done.stderr.decode(errors="replace"), re.M)
            return f"npm could not {step} ({code[1] if code else f'status {done.returncode}'})."
    return None
