"""Bundles the web app's editor and graph layout when the package is built. Without Node it is built without them."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleScripts(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        web = Path(self.root) / "server" / "keepyard" / "web"
        sources, built = web / "bundle", web / "static" / "vendor" / "licences.txt"
        newest = max(file.stat().st_mtime for file in sources.glob("*.js*"))
        if built.exists() and built.stat().st_mtime >= newest:
            return
        try:
            for command in (["ci", "--no-audit", "--no-fund", "--ignore-scripts"], ["run", "build"]):
                npm = shutil.which("npm") or "npm"
                subprocess.run([npm, *command], cwd=sources, check=True, capture_output=True, timeout=600)
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The web app gets a plain editor, because npm could not bundle one: {error}")
