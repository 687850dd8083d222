"""The parsers that we wrote, each as a function of hostile text, and a check that none is slower than linear.

cd tests && python -m faults.parsers
"""

import io
import itertools
import sys
import time
from contextlib import suppress

from keepyard.errors import KeepyardError
from keepyard.formats import edits
from keepyard.formats.memory import file_names
from keepyard.formats.note import parse_note
from keepyard.formats.properties import remove_property, set_property
from keepyard.formats.query import parse_query
from keepyard.formats.sections import anchored
from keepyard.formats.source import prepare
from keepyard.githttp.protocol import FLUSH, line, read_commands
from keepyard.paths import portable_name, unportable, vault_path


def _as_a_push(text):
    """Well-formed packet lines, with the text cut up among their ref names and capabilities."""
    parts = (text[start : start + 20].encode() for start in range(0, len(text), 20))
    commands = (b"%s %s refs/heads/%s\0%s" % (b"0" * 40, b"a" * 40, part.hex().encode(), part) for part in parts)
    return io.BytesIO(b"".join(map(line, commands)) + FLUSH)


PARSERS = {
    "path": lambda text: (unportable(text), portable_name(text), vault_path(text)),
    "topic": file_names,
    "links": lambda text: parse_note("a.md", text),
    "frontmatter": lambda text: parse_note("a.md", f"---\na: {text}\n---\n"),
    "set a property": lambda text: set_property(f"---\nb: 1\na: {text}\n---\n", "b", 2),
    "set it to text": lambda text: set_property("", "b", text),
    "remove a property": lambda text: remove_property(f"---\n{text}\nb: 1\n---\n", "b"),
    "section edit": lambda text: edits.append(f"# A\n{text}", "x", "A"),
    "block": lambda text: anchored(text, "^a"),
    "query": parse_query,
    "page source": prepare,
    "packet lines": lambda text: read_commands(io.BytesIO(text.encode())),
    "many packet lines": lambda text: read_commands(_as_a_push(text)),
}
PIECES = [
    *"[]()!#^|`\\\"'*-:<>/.=%$& \t\n\ra1é日",
    "[[",
    "]]",
    "[[a]]",
    "---\n",
    "```",
    "# a\n",
    "a: ",
    " ^a\n",
    "<pre>",
    "0005",
]


def _seconds(parse, text):
    started = time.process_time()
    with suppress(KeepyardError):
        parse(text)
    return time.process_time() - started


def too_steep(parse, unit, size=4000):
    """Whether eight times the input takes far more than eight times as long. A square law gives sixty-four."""
    small, large = unit * (size // len(unit)), unit * (8 * size // len(unit))
    return (
        _seconds(parse, large) > 0.03 and min(_seconds(parse, large) for _ in "ab") > 24 * _seconds(parse, small) + 0.02
    )


if __name__ == "__main__":
    units = PIECES + (["".join(pair) for pair in itertools.permutations(PIECES, 2)] if "--pairs" in sys.argv else [])
    steep = [(name, unit) for name, parse in PARSERS.items() for unit in units if too_steep(parse, unit)]
    print(f"{len(PARSERS)} parsers, {len(units)} repeated patterns. Slower than linear: {steep or 'none'}")
    sys.exit(bool(steep))
