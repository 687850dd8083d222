"""Using a page with no mouse."""

OPEN = "dialog[open], .menu[open] > .popover, :popover-open"

_WATCH = """scope => {
  const root = document.querySelector(scope);
  const name = (each) => each.outerHTML.slice(0, 100);
  // Arrow keys move within a toolbar, the editor, the tree and a group of radio buttons, so Tab stops there once.
  const stopOf = (each) =>
    each.closest("[role=toolbar], [role=textbox], [data-tree]") ??
    (each.type === "radio" ? root.querySelector(`[name="${each.name}"]`) : each);
  const controls = "a[href], button, input, select, textarea, summary, [tabindex='0'], [contenteditable=true]";
  const usable = (each) => each.checkVisibility({ visibilityProperty: true }) && !each.disabled;
  const waiting = new Set([...root.querySelectorAll(controls)].filter(usable).map(stopOf));
  const faults = new Set();
  let last;

  const outlined = (each) => getComputedStyle(each).outlineStyle !== "none" && getComputedStyle(each).opacity !== "0";
  const hasCaret = (each) => each.isContentEditable || each.matches("textarea, input:read-write");
  function isCovered(each) {
    const { left, right, top, bottom } = each.getClientRects()[0];
    const middle = (from, to, size) => (Math.max(from, 0) + Math.min(to, size)) / 2;
    let over = document.elementFromPoint(middle(left, right, innerWidth), middle(top, bottom, innerHeight));
    if (!over) return true;
    while (over && !/fixed|sticky/.test(getComputedStyle(over).position)) over = over.parentElement;
    return over !== null && !over.contains(each);
  }
  function arrive() {
    const focused = document.activeElement;
    if (!root.contains(focused) || focused === root) return;
    if (waiting.delete(stopOf(focused))) last = focused;
    const isMarked = outlined(focused) || outlined(focused.parentElement) || hasCaret(focused);
    if (!isMarked) faults.add(`no visible focus: ${name(focused)}`);
    if (isCovered(focused)) faults.add(`covered: ${name(focused)}`);
  }
  addEventListener("keyup", arrive);
  window.tabbing = {
    left: () => waiting.size,
    hasMoved: () => document.activeElement !== last,
    faults: () => [...faults, ...[...waiting].map((each) => `not reached: ${name(each)}`)],
  };
  root.tabIndex = -1;
  root.focus();
}"""
_STOPS_IN_A_DATE = 4


def assert_tab_reaches_all(page, scope):
    """Tab visits each control within this selector, in sight and marked, and goes on. Shift Tab stays in sight too."""
    page.evaluate(_WATCH, scope)
    idle, left = 0, page.evaluate("tabbing.left()")
    back = min(left, 6)
    while left and idle <= _STOPS_IN_A_DATE:
        _press(page, "Tab", left)
        left, before = page.evaluate("tabbing.left()"), left
        idle = idle + before if left == before else 0
    for _ in range(_STOPS_IN_A_DATE + 1):
        if page.evaluate("tabbing.hasMoved()"):
            break
        # The editor says that Escape lets Tab out of a list.
        if page.evaluate("document.activeElement.isContentEditable"):
            page.keyboard.press("Escape")
        _press(page, "Tab", 1)
    assert page.evaluate("tabbing.hasMoved()"), f"{page.url} traps the focus"
    _press(page, "Shift+Tab", back)
    faults = page.evaluate("tabbing.faults()")
    assert faults == [], f"{page.url}: {faults[:3]}"


def assert_escape_closes(page):
    page.keyboard.press("Escape")
    assert page.locator(OPEN).count() == 0, "Escape leaves it open"
    is_back = "document.activeElement !== document.body && document.activeElement.checkVisibility()"
    assert page.evaluate(is_back), "Escape loses the focus"


def _press(page, key, times):
    for _ in range(times):
        page.keyboard.press(key)
