"""Tells the operator when the package was built without the web app's libraries, and why."""

from collections.abc import Iterator
from importlib.resources import files

from keepyard.operations.common.doctor_checks import Finding, ok, warning
from keepyard.operations.common.services import Services


def missing_bundle() -> Finding | None:
    web = files("keepyard") / "web"
    if (web / "static/vendor/editor.js").is_file():
        return None
    record = web / "unbundled.txt"
    cause = f" {record.read_text(encoding='utf-8')}" if record.is_file() else ""
    return warning(
        "The web app has only a plain text box for an editor, and draws no graph layout, formulas, diagrams or PDFs: "
        f"their libraries were not bundled when Keepyard was installed.{cause}",
        "Install Node.js 20 or newer with npm, then install Keepyard again. If npm's registry is out of reach, "
        "name a mirror in NPM_CONFIG_REGISTRY.",
    )


def check_bundle(services: Services) -> Iterator[Finding]:
    yield missing_bundle() or ok("The editor and the graph layout are bundled.")
