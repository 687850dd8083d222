"""Small edits to a note's text. What they add takes the note's own line ends."""

from keepyard.errors import Conflict, Invalid
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.sections import Section, one_section
from keepyard.formats.text import BOM, line_end_of, lines_of, with_line_ends


def append(note: str, text: str, heading: str | None = None) -> str:
    """Add lines at the note's end, or after the last line of a section and its subsections."""
    position = len(note) if heading is None else _content(note, one_section(note, heading))[1]
    return _spliced(note, position, position, text)


def prepend(note: str, text: str, heading: str | None = None) -> str:
    """Add lines before the first line of the body, or of a section."""
    position = read_frontmatter(note).body if heading is None else _content(note, one_section(note, heading))[0]
    return _spliced(note, position, position, text)


def replace_section(note: str, heading: str, text: str) -> str:
    """Replace all that is under a heading. The heading stays, and is not doubled if `text` starts with it."""
    section = one_section(note, heading)
    own = with_line_ends(note[section.start : section.body], "\n").strip() + "\n"
    given = with_line_ends(text, "\n")
    return _spliced(
        note, *_content(note, section), given[len(own) :].lstrip("\n") if f"{given}\n".startswith(own) else given
    )


def replace(note: str, find: str, text: str) -> str:
    """Replace the one place where `find` stands. Its line ends need not be the note's."""
    end = line_end_of(note)
    spellings = (with_line_ends(find, end), find)
    find = next((each for each in spellings if each in note), find)
    start = note.find(find)
    if start < 0:
        raise Conflict("That text is not in the note.", "Read the note, and copy `find` from it exactly.")
    if note.find(find, start + 1) >= 0:
        count = max(note.count(find), 2)
        raise Invalid(f"That text is in the note {count} times.", "Add some of the text around it to `find`.")
    return note[:start] + with_line_ends(text, end) + note[start + len(find) :]


def _content(note: str, section: Section) -> tuple[int, int]:
    """A section's lines without the blank ones at either end."""
    lines = lines_of(note[section.body : section.end])
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        return section.body, section.body
    return section.body + sum(map(len, lines[: filled[0]])), section.body + sum(map(len, lines[: filled[-1] + 1]))


def _spliced(note: str, start: int, stop: int, text: str) -> str:
    end = line_end_of(note)
    before, lines, after = note[:start], with_line_ends(text, end), note[stop:]
    if lines and before.removeprefix(BOM) and not before.endswith(("\n", "\r")):
        before += end
    if lines and not lines.endswith(end):
        lines += end
    following = lines_of(after[:2000])[:2]
    if lines and len(following) == 2 and following[0].strip() and set(following[1].strip()) in ({"="}, {"-"}):
        # Text straight above an underlined heading would become part of it.
        lines += end
    return before + lines + after
