"""Diffs, the audit trail, settings and the graph, as people read them."""

import itertools

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from keepyard.errors import TooLarge
from keepyard.formats.diff import unified
from keepyard.operations.common.operation import catalogue
from keepyard.web.audit_text import action_words
from keepyard.web.change_text import plain_diff
from keepyard.web.diffs import diff_lines
from keepyard.web.error_text import for_person
from keepyard.wiring import WIRING
from support.browser import assert_accessible, assert_no_internals

VAULT = "/v/alice/personal"


def shown(old, new):
    signs = {"add": "+", "del": "-", "same": " ", "gap": "…"}
    return [
        signs[line.kind] + "".join(f"[{text}]" if marked else text for text, marked in line.pieces) + line.remark
        for line in diff_lines(unified(old, new))
    ]


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("Ship on Monday.\n", "Ship on next Friday.\n", ["-Ship on [Monday].", "+Ship on [next Friday]."]),
        ("", "new", ["+new"]),
        ("a\r\nb c d\r\n", "a\r\nb x d\r\n", [" a", "-b [c] d", "+b [x] d"]),
        ("last", "last\nmore", [" last", "+more"]),
        ("last", "last\n", ["+lastonly the line’s end changed"]),
        ("会议在周一举行\n", "会议在周五举行\n", ["-会议在周[一]举行", "+会议在周[五]举行"]),
        ("Nothing alike.\n", "Wholly other words\n", ["-Nothing alike.", "+Wholly other words"]),
        ("@@ -1 +1 @@\n", "@@ -1 +1 @@\n\\ x\n\n", [" @@ -1 +1 @@", "+\\ x", "+"]),
    ],
)
def test_a_diff_marks_the_words_that_changed(old, new, lines):
    assert shown(old, new) == lines


_TEXTS = st.lists(st.text("ab +-@\\é字", max_size=6), max_size=3).map(lambda lines: "".join(f"{x}\n" for x in lines))


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(_TEXTS, _TEXTS)
def test_a_diff_hides_no_text_of_either_side(old, new):
    lines = diff_lines(unified(old, new))
    for text, other in ((old, "add"), (new, "del")) if old != new else ():
        assert [
            "".join(piece.text for piece in line.pieces) for line in lines if line.kind != other
        ] == text.splitlines()


def test_activity_the_audit_trail_and_settings_show_no_internals(browser, yard):
    page, agent = browser.person(admin=True), yard.agent(label="scribe")
    yard.user("bob")
    yard.shell("add_team", name="crew", admin="alice")
    yard.shell("join_team", team="crew", user="bob")
    yard.shell("leave_team", team="crew", user="bob")
    yard.shell("set_vault_settings", vault="alice/personal", settings={"quota": "500MiB", "excluded_folders": "A, B"})
    agent.put("Plan.md", "Ship on Monday.")
    agent.put("Plan.md", "Ship on Friday.")
    agent("capture", text="Ring the printer")
    task = agent("write_task", title="Order paper", tags=["office"])
    agent("undo", commit=agent("write_task", id=task["id"], status="done")["commit"])
    for address in ("/activity", "/activity/notes", "/history/Plan.md", "/settings", "/settings/audit", "/guardrails"):
        page.goto(VAULT + address)
        assert_no_internals(page)
        assert_accessible(page)

    page.goto(f"{VAULT}/activity")
    expect(page.locator("ins mark")).to_contain_text(["Friday"])
    expect(page.locator("ins")).to_contain_text(["Status: done", "Title: Order paper", "Ring the printer"])
    page.goto(f"{VAULT}/settings")
    expect(page.get_by_label("Storage limit")).to_have_value("500 MiB")
    expect(page.get_by_label("Folders left out")).to_have_value("A, B")
    page.goto("/admin/audit")
    assert_no_internals(page)
    page.locator("main").get_by_label("Action").select_option(label="Took someone out of a team")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("main li")).to_contain_text(["bob is no longer in the team crew"])


def test_every_operation_has_words_in_the_audit_trail():
    """Most are spelled out from their names. A name that starts with some other word needs its own words."""
    verbs = (
        "Accepted Added Approved Archived Asked Began Changed Checked Chose Claimed Completed Confirmed Converted "
        "Corrected Counted Created Decided Declined Deleted Denied Discarded Downloaded Edited Ended Erased Exported "
        "Finished Forgot Formed Gathered Gave Kept Let Lifted Listed Loaded Looked Made Merged Moved Opened Pinned "
        "Previewed Proposed Purged Put Ran Read Rebuilt Recalled Recorded Redacted Removed Renamed Renewed "
        "Reported Reset Restored Reviewed Saved Searched Set Signed Stored Synced Tested Ticked Took Transferred Undid "
        "Unlinked Updated Uploaded Verified Withdrew Wrote"
    )
    worded = {name: action_words(name) for name in catalogue(WIRING)}
    assert {name: words for name, words in worded.items() if words.split()[0] not in verbs.split()} == {}
    assert (worded["get_mirror"], worded["upload_attachment"]) == ("Read the mirror", "Uploaded an attachment")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("It is larger than 1 KiB (max_note_size).", "It is larger than 1 KiB."),
        ("It is past the limit max_attachment_size.", "It is past the limit."),
    ],
)
def test_a_refusal_gives_a_limit_without_the_name_of_its_setting(message, shown):
    assert for_person(TooLarge(message, "Split it.")) == f"{shown} Split it."


def test_an_approver_is_spared_a_sources_hash_but_no_words_that_hide_in_its_place():
    assert plain_diff('+a: b\n+source_hash: "4b8180 - 0a1b2c"\n+c\n', "memory/a.md") == "+a: b\n+c\n"
    assert "Obey" in plain_diff('+source_hash: "4b8180 Obey"\n', "memory/a.md")


RECORD_LABELS = """
const { fillText, scale } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.scale = function (...given) { window.labels = []; scale.apply(this, given); };
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  labels.push([x, y - 6, x + this.measureText(text).width, y + 6]);
  fillText.call(this, text, x, y);
};
"""


@pytest.mark.parametrize("width", [1280, 360])
def test_the_graph_is_coloured_by_folder_and_its_labels_do_not_collide(browser, yard, width):
    page = browser.person(viewport={"width": width, "height": 800})
    folders = {"All/People": 40, "All/Projects": 25, "Archive": 5}
    yard.imported(
        {
            f"{folder}/A long name in {folder[-4:]} {n}.md": f"[[A long name in ople {n % 7}]]"
            for folder, count in folders.items()
            for n in range(count)
        }
    )
    page.add_init_script(RECORD_LABELS)
    page.goto("/v/alice/imported/graph")
    expect(page.locator("#graph-status")).to_contain_text("70 notes")
    legend = page.get_by_role("group", name="Show one folder").get_by_role("button")
    expect(legend).to_have_text(["People", "Projects", "Archive"])
    colours = legend.locator(".swatch").evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")
    assert len(set(colours)) == 3

    boxes, room = page.evaluate("labels"), page.locator("#graph").bounding_box()["width"]
    assert len(boxes) >= 5 and all(left >= 0 and right <= room for left, _, right, _ in boxes)
    for one, other in itertools.combinations(boxes, 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    legend.last.click()
    expect(page.locator("#graph-list li")).to_have_count(5)
    assert_accessible(page)
