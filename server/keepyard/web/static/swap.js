// Brings a part of the page up to date by changing only what the server has changed in it since it was last sent.
// Everything else stays the very same node, with its focus, folds, scroll position and whatever scripts made of it.

const TYPED = "textarea, select, [contenteditable]:not([contenteditable=false]), input:not([type=hidden], [type=checkbox], [type=radio])";
const OPEN = "dialog[open], details.menu[open], details[open]:has(form)";
// Scripts and the browser own what is inside these, so a changed one is replaced whole.
const WHOLE = "time, svg, audio, video, select, textarea, :not(:defined)";
// A refused form's message is in no later copy of the page, and may hold the only copy of what was typed.
const KEPT = "[data-refusal], .field-error";
const MOST_COMPARISONS = 4_000_000;

const inert = document.implementation.createHTMLDocument();
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const childrenOf = (node) => [...node.childNodes].filter((child) => !child.matches?.(KEPT));
const around = (node) => (isElement(node) ? node : node.parentElement);

/** A node of the page, beside the markup that the server sent for it. */
function pair(node, sent) {
  const originals = childrenOf(sent);
  return { node, sent, children: childrenOf(node).map((child, place) => pair(child, originals[place])) };
}

// Each copy of a form has a new `once`, which is no reason to touch it.
const markupOf = (node) => (isElement(node) ? node.outerHTML.replace(/ name="once" value="\w+"/g, "") : `#${node.data}`);

/** What a node is about. One card must never be turned into another under someone's pointer. */
function identityOf(node) {
  if (!isElement(node)) return node.nodeName;
  const parts = [node.localName, node.id, node.classList[0], ...["name", "type", "data-status"].map((name) => node.getAttribute(name))];
  if (node.matches("form")) {
    const fields = [...node.querySelectorAll("input[type=hidden]")].filter(({ name }) => !/^(csrf|once|was\..*)$|hash$/.test(name));
    parts.push(node.getAttribute("action"), ...fields.map(({ value }) => value));
  }
  if (node.matches(".card, .list > li, tr")) parts.push(node.querySelector("a[href]")?.getAttribute("href"));
  if (node.matches(WHOLE)) parts.push(markupOf(node));
  return parts.join(" ");
}

/** For each new node, the place of the old one that it continues, if any. Nodes keep their order. */
function align(olds, news) {
  const numbers = new Map();
  const numbered = (text) => numbers.get(text) ?? numbers.set(text, numbers.size).get(text);
  const describe = (node) => ({
    markup: numbered(markupOf(node)),
    identity: numbered(identityOf(node)),
    text: numbered(node.textContent),
    weight: isElement(node) ? 10 : 1,
  });
  const [before, after] = [olds.map(describe), news.map(describe)];
  const matches = [];
  const match = (from, to) => (matches[to] = { place: from, isSame: before[from].markup === after[to].markup });
  let [start, oldEnd, newEnd] = [0, olds.length, news.length];
  for (; start < oldEnd && start < newEnd && before[start].markup === after[start].markup; start++) match(start, start);
  while (start < oldEnd && start < newEnd && before[oldEnd - 1].markup === after[newEnd - 1].markup) match(--oldEnd, --newEnd);
  const [height, width] = [oldEnd - start, newEnd - start];
  if (height * width > MOST_COMPARISONS) return matches;
  // The heaviest common subsequence, in which a node counts for more the less it has changed.
  const best = Array.from({ length: height + 1 }, () => new Uint32Array(width + 1));
  const worth = (one, other) => (one.identity === other.identity ? one.weight * (1 + 2 * (one.text === other.text) + (one.markup === other.markup)) : 0);
  for (let row = height - 1; row >= 0; row--) {
    for (let column = width - 1; column >= 0; column--) {
      const together = best[row + 1][column + 1] + worth(before[start + row], after[start + column]);
      best[row][column] = Math.max(together, best[row + 1][column], best[row][column + 1]);
    }
  }
  for (let row = 0, column = 0; row < height && column < width; ) {
    const gain = worth(before[start + row], after[start + column]);
    if (gain && best[row][column] === best[row + 1][column + 1] + gain) match(start + row++, start + column++);
    else if (best[row][column] === best[row + 1][column]) row++;
    else column++;
  }
  return matches;
}

const isIntact = ({ node, children }) => children.every((child) => child.node.parentNode === node);

/** Add to `steps` what turns `old` into `sent`, and return the pair that then holds. Nothing is changed yet. */
function plan(old, sent, steps) {
  const { node } = old;
  if (!isElement(sent)) {
    steps.push({ node, destroys: true, run: () => (node.data = sent.data) });
    return { node, sent, children: [] };
  }
  for (const name of new Set([...old.sent.getAttributeNames(), ...sent.getAttributeNames()])) {
    const value = sent.getAttribute(name);
    if (value !== old.sent.getAttribute(name)) steps.push({ node, run: () => setAttribute(node, name, value) });
  }
  const news = childrenOf(sent);
  // Where a script has replaced some children, what stands for which is no longer known.
  const olds = isIntact(old) ? old.children : [];
  const matches = align(olds.map((each) => each.sent), news);
  const kept = new Set(matches.flatMap(({ place }) => olds[place].node));
  for (const child of olds.length ? olds.map((each) => each.node) : childrenOf(node)) {
    if (!kept.has(child)) steps.push({ node: child, destroys: true, run: () => child.remove() });
  }
  let previous = null;
  const children = news.map((child, place) => {
    const [found, before] = [matches[place], previous];
    if (found) previous = found.isSame ? olds[found.place] : plan(olds[found.place], child, steps);
    else {
      const added = (previous = pair(document.importNode(child, true), child));
      steps.push({ node, run: () => (before ? before.node.after(added.node) : node.prepend(added.node)) });
    }
    return previous;
  });
  return { node, sent, children };
}

function setAttribute(node, name, value) {
  if (value === null) node.removeAttribute(name);
  else node.setAttribute(name, value);
  // Once a box has been clicked, its attribute no longer decides how it looks.
  if (name === "checked") node.checked = value !== null;
}

/** A script that saves a tick records it in the page, ahead of the server. Someone else may have undone it since. */
function resetInputs({ node, sent, children }) {
  const name = node.localName === "input" && (node.type === "checkbox" ? "checked" : node.name === "hash" && "value");
  if (name && node.getAttribute(name) !== sent.getAttribute(name)) setAttribute(node, name, sent.getAttribute(name));
  children.forEach(resetInputs);
}

function isEdited(control) {
  if (control.matches("select")) return control.selectedIndex !== Math.max(0, [...control.options].findIndex((each) => each.defaultSelected));
  if (control.matches("[type=checkbox], [type=radio]")) return control.form && control.checked !== control.defaultChecked;
  return control.matches(TYPED) && control.value !== control.defaultValue;
}

/** Whether the steps would disturb what the person is doing. */
function disturbs(region, steps) {
  const typing = [...region.querySelectorAll("input, textarea, select")].filter((each) => isEdited(each) && !each.closest("dialog:not([open])"));
  if (document.activeElement?.matches(TYPED)) typing.push(document.activeElement);
  // All of the article stands still, so that its forms keep the hash of the text that the person is answering.
  const frozen = [...typing, ...region.querySelectorAll(OPEN)].map((each) => each.closest("article") ?? each.closest("form") ?? each);
  const playing = [...region.querySelectorAll("audio, video")].filter(({ paused }) => !paused);
  const selection = getSelection();
  const range = selection.isCollapsed ? null : selection.getRangeAt(0);
  return steps.some(
    ({ node, destroys }) =>
      frozen.some((each) => each.contains(around(node))) ||
      (destroys && ([...frozen, ...playing].some((each) => node.contains(each)) || range?.intersectsNode(node))),
  );
}

/** Give the focus to what has taken the place of the control that had it. */
function refocus(region, lost) {
  const label = (each) => `${each.getAttribute("href")} ${each.ariaLabel ?? each.textContent}`;
  const alike = [...region.getElementsByTagName(lost.localName)].filter((each) => label(each) === label(lost));
  // A button of the same name may act on something else.
  const heir = alike.length === 1 && !lost.matches("button") ? alike[0] : region.closest("[tabindex]");
  heir?.focus({ preventScroll: true });
}

/**
 * Call it before any script has changed the region. The function that it returns takes a newer copy of the region and
 * shows all of it, or else changes nothing and returns false, because the person is at work on a part that differs.
 */
export function swapper(region) {
  let current = pair(region, inert.importNode(region, true));
  return (sent) => {
    const [steps, focused] = [[], document.activeElement];
    const next = plan(current, sent, steps);
    if (disturbs(region, steps)) return false;
    for (const { run } of steps) run();
    resetInputs((current = next));
    if (focused && !focused.isConnected) refocus(region, focused);
    return true;
  };
}
