import posixpath
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepyard.errors import Invalid
from keepyard.paths import fold, portable_name, unportable, vault_path

PIECES = st.sampled_from(
    ["a", "É", ".", "..", "/", "\\", " ", "\0", ".git", "con", "~1", ":", ".md", "日", "\n", "x" * 130]
)
AWKWARD = st.lists(PIECES, max_size=7).map("".join)


@given(AWKWARD | st.text())
def test_an_accepted_path_stays_inside_the_vault_and_out_of_dot_folders(raw):
    try:
        path = vault_path(raw)
    except Invalid as error:
        assert error.remedy
        return
    assert posixpath.normpath(f"/vault/{path}") == f"/vault/{raw}"
    assert not any(part.startswith(".") for part in path.split("/"))


@given(AWKWARD.map(lambda text: text.replace("/", "")) | st.text(st.characters(exclude_characters="/", codec="utf-8")))
def test_the_offered_name_is_always_acceptable(name):
    offered = portable_name(name)
    assert unportable(offered) is None
    assert vault_path(offered) == offered


@given(st.text())
def test_folding_ignores_unicode_form(text):
    assert fold(unicodedata.normalize("NFD", text)) == fold(unicodedata.normalize("NFC", text))


@pytest.mark.parametrize(
    "name", ["CON", "con.md", "Nul.tar.md", "COM1.md", "a?.md", "a:b", "x.", "x ", "git~1", "é" * 128]
)
def test_names_that_some_system_refuses_are_unportable(name):
    assert unportable(name)


@pytest.mark.parametrize("name", ["console.md", "Plan [12].md", "C# & C++.md", "🗂️ hub.md", "-dash.md", "100%.md"])
def test_ordinary_names_are_portable(name):
    assert unportable(name) is None
