import chardet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepyard.formats.text import _ENCODINGS, _encoding_of, decode

SENTENCES = {
    "cp1251": "Договор с поставщиком подписан вчера вечером.",
    "koi8-r": "Договор с поставщиком подписан вчера вечером.",
    "cp1250": "Příliš žluťoučký kůň úpěl ďábelské ódy.",
    "cp1252": "Le café près de l’église ferme à midi – déjà !",
    "cp1253": "Η συνάντηση μεταφέρθηκε για την επόμενη εβδομάδα.",
    "cp932": "来週の会議は東京の本社で行います。",
    "gbk": "我们明天发布新版本，请大家做好准备。",
    "cp949": "다음 주 회의는 서울 본사에서 열립니다.",
    "utf-16-be": "Договор подписан, see the plan.",
}
TRAPS = [
    "+ZeVnLIqe-",
    "+/v8",
    "~{<:Ky2;S{#~}",
    "\x1b$B",
    "\x1b(B",
    "%PDF-",
    "GIF89a",
    "# coding: cp1251\n",
    "\\~",
    "\f",
]
TRAPS += ['<meta charset="shift_jis">', '<meta charset="utf-16">', '<?xml version="1.0" encoding="cp037"?>', "\ufeff"]


def note(sentence):
    return f"---\nstatus: draft\n---\n## Log\n\n{sentence}\n\n## Next\n\n- [ ] see [[Plan]]\n"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8)))
def test_valid_utf8_is_never_misread(pieces):
    text = "".join(pieces)
    decoded = decode(text.encode())
    assert (decoded.text, decoded.warning, decoded.encode(f"{text}日")) == (text, None, f"{text}日".encode())


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([note(sentence).encode(encoding) for encoding, sentence in SENTENCES.items()])
        | st.sampled_from(TRAPS).map(str.encode)
        | st.binary(max_size=8),
        max_size=3,
    ).map(b"".join)
)
def test_skipping_chardets_guess_at_the_language_changes_no_encoding(data):
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    assert _encoding_of(data) == (found["encoding"] or "utf-8")


def test_the_whole_file_decides_its_encoding():
    text = "plain words\n" * 30_000 + "café\n"
    assert decode(text.encode()).text == decode(text.encode("cp1252")).text == text


def test_a_marked_file_keeps_its_byte_order():
    for encoding in ("utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le"):
        assert decode("\ufeffcafé".encode(encoding)).encode("日本") == "\ufeff日本".encode(encoding)


def test_a_note_in_an_older_encoding_is_read_and_every_edit_keeps_its_other_bytes(yard):
    files = {f"{name}.md": note(sentence).encode(name) for name, sentence in SENTENCES.items()}
    agent = yard.imported(files | {"Plan.md": ""})
    agent("move_note", path="Plan.md", to="Goal.md", baseHash=agent("read_note", path="Plan.md")["hash"])
    for name, sentence in SENTENCES.items():
        path = f"{name}.md"
        assert "guessed" in agent("read_note", path=path)["warning"]
        added = agent("edit_note", path=path, op="append", heading="Log", text=sentence[:7])
        agent("edit_note", path=path, op="set_property", key="owner", value="sam")
        agent("edit_note", path=path, op="replace", find="[ ]", text="[x]")
        wanted = note(sentence).replace("Plan", "Goal").replace("[ ]", "[x]").replace("draft", "draft\nowner: sam")
        assert agent.text(path) == wanted.replace(sentence, f"{sentence}\n{sentence[:7]}")
        agent("undo", commit=added["commit"])
        assert (yard.checkout("alice/imported") / path).read_bytes() == wanted.encode(name)


@pytest.mark.parametrize(
    ("original", "cause"),
    [
        (note(SENTENCES["cp1251"]).encode("cp1251"), "U+1F680"),
        ("Déjà vu à côté\n".encode() * 3 + b"it\x92s\n", "U+1F680"),
        ("\ufeffcafé ".encode("utf-16-le") + b"x", "not valid UTF-16"),
    ],
    ids=["narrow", "mixed", "damaged"],
)
def test_a_change_that_would_spoil_other_bytes_is_refused_with_the_cause(yard, original, cause):
    agent = yard.imported({"a.md": original})
    read = agent("read_note", path="a.md")
    assert cause in agent.refused("edit_note", path="a.md", op="append", text="🚀")["error"]
    assert (
        cause
        in agent.refused("write_note", path="a.md", content=read["content"] + "🚀", baseHash=read["hash"])["error"]
    )
    assert (yard.checkout("alice/imported") / "a.md").read_bytes() == original


def test_a_wrong_guess_still_keeps_the_bytes(yard):
    mixed = "Déjà vu à côté\n".encode() * 3 + b"it\x92s\n"
    yard.imported({"a.md": mixed})("edit_note", path="a.md", op="append", text="more")
    assert (yard.checkout("alice/imported") / "a.md").read_bytes() == mixed + b"more\n"


@pytest.mark.parametrize("text", ["Договор подписан", "日本語の文", "café 🚀"])
def test_a_utf8_note_cut_inside_a_character_loses_only_that_character(text):
    decoded = decode(text.encode()[:-1])
    assert decoded.text == f"{text[:-1]}\ufffd" and "not valid UTF-8" in decoded.warning
