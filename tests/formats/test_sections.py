import pytest

from keepyard.errors import KeepyardError
from keepyard.formats.sections import anchored, block_ids, one_section
from keepyard.formats.source import prepare

NOTE = """---
title: Plan
---
# Café
## Monday
### Notes
first ^one
## Tuesday
### Notes
```
# not a heading
hidden ^code
```
Q&A: *why*?
-----------
- a
- b ^item
  - under b
- c

| x |
|---|
| 1 |

^table

> quoted
> twice ^quote
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("anchor", "shown"),
    [
        ("Monday", "## Monday\n### Notes\nfirst ^one\n"),
        ("## monday", "## Monday\n### Notes\nfirst ^one\n"),
        ("Notes", "### Notes\nfirst ^one\n"),
        ("Tuesday#Notes", "### Notes\n```\n# not a heading\nhidden ^code\n```\n"),
        ("Notes @2", "### Notes\n```\n# not a heading\nhidden ^code\n```\n"),
        ("Q&A why?", NOTE[NOTE.index("Q&A") :]),
        ("", NOTE[NOTE.index("# Café") :]),
        ("^one", "first ^one"),
        ("^ITEM", "- b ^item\n  - under b"),
        ("^table", "| x |\n|---|\n| 1 |"),
        ("^quote", "> quoted\n> twice ^quote"),
        ("^code", None),
        ("not a heading", None),
        ("# Monday", None),
    ],
)
def test_an_anchor_gives_its_section_or_block(anchor, shown, end):
    assert anchored("\ufeff" + NOTE.replace("\n", end), anchor) == (shown and shown.replace("\n", end))


def test_an_absent_or_ambiguous_heading_lists_names_that_each_work():
    text = NOTE + "## Monday\n## Monday\n##\n"
    with pytest.raises(KeepyardError) as absent:
        one_section(text, "Friday")
    names = absent.value.details["headings"]
    assert len({one_section(text, name).start for name in names}) == len(names) == 9
    with pytest.raises(KeepyardError, match=r'"Monday#Notes", "Tuesday#Notes"'):
        one_section(text, "Notes")


def test_the_page_and_read_note_agree_on_what_is_a_block_id():
    text = "a ^one\n\n![[b]]^two\n\nx[0]^2\n\n`c ^three`\n\n    d ^four\n\n^five \r\n"
    shown = [each for each in prepare(text).marked if isinstance(each, str)]
    assert shown == ["one", "two", "five"] and set(block_ids(text)) == set(shown)
