"""The built-in exports of a note."""

import base64
import html
import re
from importlib.resources import files

from keepyard.errors import Invalid, quoted
from keepyard.features.documents.flattening import Flattener
from keepyard.features.documents.work_folder import WorkFolder, find_program
from keepyard.formats.media import media_type
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Services
from keepyard.paths import is_note
from keepyard.vault.gate import File
from keepyard.vault.handle import Vault

_MARKDOWN = "gfm+footnotes+tex_math_dollars+hard_line_breaks-yaml_metadata_block"
_IMAGE = re.compile(r'(<img\s+src=")(image-\d+\.[a-z]+)"')
_PAGE = """\
<!doctype html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 11.5pt/1.5 sans-serif; max-width: 44em; margin: 2em auto; padding: 0 1em }}
img {{ max-width: 100% }}
pre {{ white-space: pre-wrap; background: #f4f4f4; padding: .6em }}
table {{ border-collapse: collapse }}
th, td {{ border: 1px solid #bbb; padding: .25em .6em }}
blockquote {{ margin-left: 0; padding-left: 1em; border-left: 3px solid #bbb }}
@page {{ margin: 2cm }}
@media print {{ body {{ margin: 0; padding: 0; max-width: none }} }}
</style>
{body}
</html>
"""


def check_programs(services: Services, suffix: str) -> None:
    """Raises what is missing for this export."""
    find_program(services.settings.pandoc, "pandoc")
    if suffix == ".pdf":
        find_program(services.settings.weasyprint, "weasyprint")
        if problem := sandbox_of(services).problem():
            raise problem.refusal("This recipe")


def export(work: WorkFolder, vault: Vault, note: File, suffix: str) -> tuple[bytes, list[str]]:
    """The file, and what had to be left out of it."""
    if not is_note(note.path):
        raise Invalid(f"{quoted(note.path)} is not a note.", "Give a markdown file.")
    settings = work.services.settings
    flattener = Flattener(vault, settings, suffix)
    title, markdown = flattener.note(note)
    work.put("note.md", markdown.encode())
    work.put("export.lua", files(__package__).joinpath("export.lua").read_bytes())
    for name, image in flattener.images.items():
        work.put(name, image)
    if suffix == ".docx":
        return _docx(work), flattener.warnings
    formulas = ["--mathml"] if suffix == ".html" else []
    body = _pandoc(work, "--sandbox", "-f", _MARKDOWN, *formulas, "--wrap=none", "note.md", output="body.html").decode()

    def inlined(found: re.Match[str]) -> str:
        data = base64.b64encode(flattener.images.get(found[2], b"")).decode()
        return f'{found[1]}data:{media_type(found[2])};base64,{data}"'

    page = _PAGE.format(title=html.escape(title), body=_IMAGE.sub(inlined, body)).encode()
    if suffix == ".html":
        return page, flattener.warnings
    work.put("page.html", page)
    work.require(settings.weasyprint, work.run([settings.weasyprint, "page.html", "note.pdf"]))
    return work.take("note.pdf") or b"", flattener.warnings


def _docx(work: WorkFolder) -> bytes:
    _pandoc(work, "--sandbox", "-f", _MARKDOWN, "note.md", output="tree.json")
    return _pandoc(work, "--sandbox", "tree.json", output="note.docx")


def _pandoc(work: WorkFolder, *arguments: str, output: str) -> bytes:
    program = work.services.settings.pandoc
    command = [program, "--quiet", "--lua-filter=export.lua", *arguments, "-o", output]
    done = work.run(command, needs_sandbox=False)
    if "tree.json" in arguments and done.failure and b"Could not find data file" in done.stderr:
        # Debian's Pandoc keeps its DOCX skeleton on disk, where --sandbox hides it. The note has been read under
        # --sandbox all the same, and the filtered tree names no file but our copies of its images.
        done = work.run([word for word in command if word != "--sandbox"], needs_sandbox=False)
    work.require(program, done)
    return work.take(output) or b""
