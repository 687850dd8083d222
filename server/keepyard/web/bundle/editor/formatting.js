// What the toolbar's buttons and their keys do. Each is one step to undo, and leaves other lines alone.
import { isolateHistory, redo, undo } from "@codemirror/commands";
import { deleteMarkupBackward, insertNewlineContinueMarkupCommand } from "@codemirror/lang-markdown";
import { EditorSelection } from "@codemirror/state";
import { enclosing, linkOf } from "./syntax.js";
import { addRow, toCell } from "./tables.js";
import { tick } from "./widgets.js";

const ESCAPE_MILLISECONDS = 5000;
const PREFIX = /^(?<quotes>(?: {0,3}> ?)*)(?<indent>\s*)(?<marker>(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?|#{1,6} +)?/;

function apply(view, changes, selection) {
  const set = view.state.changes(changes);
  selection ??= view.state.selection.map(set, 1);
  view.dispatch({ changes: set, selection, scrollIntoView: true, userEvent: "input.format", annotations: isolateHistory.of("full") });
  return true;
}

/** The selected lines, each with its quote marks, indent and marker. Of several, the blank ones are left out. */
function selectedLines({ doc, selection: { main } }, { blank = false } = {}) {
  const [first, last] = [doc.lineAt(main.from).number, doc.lineAt(main.empty ? main.to : main.to - 1).number];
  const lines = Array.from({ length: last - first + 1 }, (_, place) => doc.line(first + place))
    .map(({ from, to, text }) => ({ from, to, text, ...PREFIX.exec(text).groups }))
    .map(({ marker = "", ...line }) => ({ ...line, marker, markerAt: line.from + line.quotes.length + line.indent.length }));
  const filled = lines.filter(({ markerAt, to }) => markerAt < to);
  return blank || !filled.length ? lines : filled;
}

/** The selected words of each line, since markdown allows no space or marker just inside a pair of marks. */
function selectedWords(state) {
  const { main } = state.selection;
  if (main.empty) return [state.wordAt(main.head) ?? main];
  return selectedLines(state).flatMap((line) => {
    const from = Math.max(main.from, line.markerAt + line.marker.length);
    const text = state.sliceDoc(from, Math.max(from, Math.min(main.to, line.to)));
    return text.trim() ? [{ from: from + text.search(/\S/), to: from + text.trimEnd().length }] : [];
  });
}

const inline = (name, mark) => (view) => {
  const { state } = view;
  const { main } = state.selection;
  const kind = new RegExp(`^${name}$`);
  const pieces = selectedWords(state);
  const holder = ({ from, to }) => [from, (from + to) >> 1, to].map((at) => enclosing(state, at, kind)).find((node) => node && node.from <= from && to <= node.to);
  const marksOf = (node) => [node.firstChild, node.lastChild].map(({ from, to }) => ({ from, to }));
  const size = mark.length;

  if (main.empty) {
    const around = holder(main);
    // Pressed again after typing, the key ends the style for what follows.
    if (around?.lastChild.from === main.head) return apply(view, [], { anchor: around.to });
    if (around) return apply(view, marksOf(around));
    const [before, after] = [state.sliceDoc(state.doc.lineAt(main.head).from, main.head), state.sliceDoc(main.head, main.head + size)];
    if (after === mark && before.endsWith(mark) && (size > 1 || !before.endsWith(mark + mark))) return apply(view, { from: main.head - size, to: main.head + size });
    // A space before the closing mark would keep it from closing, so the space goes behind it.
    const spaces = before.length - before.trimEnd().length;
    if (after === mark && spaces && before.includes(mark)) {
      const from = main.head - spaces;
      return apply(view, { from, to: main.head + size, insert: mark + before.slice(-spaces) }, { anchor: main.head + size });
    }
  }
  if (!pieces.length) return true;
  if (!main.empty && pieces.every(holder)) return apply(view, pieces.flatMap((piece) => marksOf(holder(piece))));

  // Words that partly have the style already are joined into one stretch.
  const changes = pieces.filter((piece) => main.empty || !holder(piece)).flatMap(({ from, to }) => {
    const inside = new Map();
    for (let at = state.sliceDoc(from, to).indexOf(mark[0]); at >= 0; at = state.sliceDoc(from, to).indexOf(mark[0], at + 1)) {
      const node = enclosing(state, from + at, kind);
      if (node && node.to > from && node.from < to) inside.set(node.from, node);
    }
    const nodes = [...inside.values()];
    const [start, end] = [Math.min(from, nodes[0]?.from ?? from), Math.max(to, nodes.at(-1)?.to ?? to)];
    return [{ from: start, insert: mark }, ...nodes.flatMap(marksOf), { from: end, insert: mark }];
  });
  const set = state.changes(changes);
  const selection = main.empty ? { anchor: main.head + size } : EditorSelection.range(set.mapPos(pieces[0].from, 1), set.mapPos(pieces.at(-1).to, -1));
  return apply(view, set, selection);
};

const withMarkers = (view, lines, markerOf) =>
  apply(view, lines.flatMap((line, place) => {
    const insert = markerOf(line, place);
    return insert === line.marker ? [] : [{ from: line.markerAt, to: line.markerAt + line.marker.length, insert }];
  }));

/** Make the lines a list of this kind. If they all are, make them plain again. */
const list = (kind, markerOf) => (view) => {
  const lines = selectedLines(view.state);
  const already = lines.every(({ marker }) => kind.test(marker));
  return withMarkers(view, lines, (line, place) => (already ? "" : markerOf(line, place)));
};

const headingOf = (level) => list(new RegExp(`^#{${level}} `), () => `${"#".repeat(level)} `);

/** A heading, then a smaller one, then plain text. The largest is left to the note's name. */
function heading(view) {
  const lines = selectedLines(view.state);
  const level = /^#*/.exec(lines[0].marker)[0].length;
  return withMarkers(view, lines, () => (level < 2 ? "## " : level === 2 ? "### " : ""));
}

function quote(view) {
  const lines = selectedLines(view.state, { blank: true });
  if (!lines.every(({ quotes }) => quotes)) return apply(view, lines.filter(({ quotes }) => !quotes).map(({ from }) => ({ from, insert: "> " })));
  return apply(view, lines.map(({ from, quotes }) => ({ from, to: from + /^ *> ?/.exec(quotes)[0].length })));
}

function link(view) {
  const { state } = view;
  const node = enclosing(state, state.selection.main.head, /^(Link|Wikilink)$/);
  const known = node && linkOf(state, node);
  if (known && !known.embed) return apply(view, [{ from: node.from, to: known.from }, { from: known.to, to: node.to }]);
  const [{ from, to } = { from: state.selection.main.to, to: state.selection.main.to }] = selectedWords(state);
  const text = state.sliceDoc(from, to);
  if (/^(https?:\/\/|mailto:)\S+$/.test(text)) return apply(view, [{ from, insert: "[](" }, { from: to, insert: ")" }], { anchor: from + 1 });
  return apply(view, [{ from, insert: "[" }, { from: to, insert: "]()" }], { anchor: to + 3 });
}

/** Within a line, code in the sentence. On an empty line or over several, a block. */
function code(view) {
  const { state } = view;
  const block = enclosing(state, state.selection.main.head, /^FencedCode$/);
  if (block) {
    const [opening, closing] = block.getChildren("CodeMark").map(({ from }) => state.doc.lineAt(from));
    const head = { from: opening.from, to: Math.min(opening.to + 1, state.doc.length) };
    return apply(view, closing ? [head, { from: Math.max(head.to, closing.from - 1), to: closing.to }] : head);
  }
  const lines = selectedLines(state, { blank: true });
  if (lines.length === 1 && lines[0].text.trim()) return inline("InlineCode", "`")(view);
  const [{ from }, { to }] = [lines[0], lines.at(-1)];
  let fence = "```";
  while (state.sliceDoc(from, to).includes(fence)) fence += "`";
  const shift = fence.length + 1;
  return apply(view, [{ from, insert: `${fence}\n` }, { from: to, insert: `\n${fence}` }], EditorSelection.range(from + shift, to + shift));
}

/** A new table below the cursor's line, with a blank line at either side, which keeps other text out of it. */
function table(view) {
  const { doc, selection } = view.state;
  const line = doc.lineAt(enclosing(view.state, selection.main.to, /^(Table|FencedCode|Frontmatter)$/)?.to ?? selection.main.to);
  const isFilled = (number) => number >= 1 && number <= doc.lines && Boolean(doc.line(number).text.trim());
  const before = isFilled(line.number) ? "\n\n" : isFilled(line.number - 1) ? "\n" : "";
  const after = isFilled(line.number + 1) || line.number === doc.lines ? "\n" : "";
  const insert = `${before}| Column 1 | Column 2 |\n| --- | --- |\n|  |  |${after}`;
  const start = line.to + before.length + 2;
  return apply(view, { from: line.to, insert }, EditorSelection.range(start, start + "Column 1".length));
}

/** Put a list's item under the one before it, or take it out again. Where it cannot go, Tab leaves the editor. */
const nest = (inwards) => (view) => {
  const { state } = view;
  const [first] = selectedLines(state);
  const item = first.marker && enclosing(state, first.markerAt + 1, /^ListItem$/);
  let other = item && (inwards ? item.prevSibling : item.parent.parent);
  while (other?.name === "QuoteMark") other = other.prevSibling;
  if (other?.name !== "ListItem") return false;
  const lineOf = (from, to) => selectedLines({ doc: state.doc, selection: { main: EditorSelection.range(from, to) } });
  const [{ indent, marker }] = lineOf(other.from, other.from);
  const wanted = inwards ? indent + (indent.includes("\t") ? "\t" : " ".repeat(/^\S* */.exec(marker)[0].length)) : indent;
  const changes = lineOf(first.from, Math.max(item.to, state.selection.main.to))
    .filter((line) => line.indent.startsWith(first.indent))
    .map(({ from, quotes }) => ({ from: from + quotes.length, to: from + quotes.length + first.indent.length, insert: wanted }));
  // Only a list that starts at 1 may follow a line of text.
  const digits = /^\d*/.exec(first.marker)[0].length;
  if (inwards && digits && other.lastChild.name !== "OrderedList") changes.push({ from: first.markerAt, to: first.markerAt + digits, insert: "1" });
  return apply(view, changes);
};

/** Enter on an empty item ends its list or quote. Without a blank line, what follows would still belong to it. */
function leave(view) {
  const { doc, selection } = view.state;
  const { from, to, text, number } = doc.lineAt(selection.main.head);
  const isEmpty = /^(>|[-*+]|[-*+] \[[ xX]\]|\d+[.)]) +$/.test(text) && selection.main.from === to;
  if (!isEmpty || number === 1 || !doc.line(number - 1).text.trim() || enclosing(view.state, to, /^(FencedCode|Frontmatter)$/)) return false;
  return apply(view, { from, to, insert: "\n" }, { anchor: from + 1 });
}

export const commands = {
  heading,
  bold: inline("StrongEmphasis", "**"),
  italic: inline("Emphasis", "*"),
  bullets: list(/^[-*+] +$/, () => "- "),
  numbers: list(/^\d+[.)] +$/, (_, place) => `${place + 1}. `),
  checklist: list(/\]/, ({ marker }) => (marker.includes("]") ? marker : "- [ ] ")),
  quote,
  link,
  code,
  table,
  undo,
  redo,
};

export const formattingKeys = [
  { key: "Mod-b", run: commands.bold },
  { key: "Mod-i", run: commands.italic },
  { key: "Mod-Shift-x", run: inline("Strikethrough", "~~") },
  { key: "Mod-Shift-h", run: inline("Highlight", "==") },
  { key: "Mod-k", run: link },
  { key: "Mod-e", run: code },
  { key: "Mod-Shift-7", run: commands.numbers },
  { key: "Mod-Shift-8", run: commands.bullets },
  { key: "Mod-Shift-9", run: commands.checklist },
  { key: "Mod-Shift-.", run: quote },
  ...[1, 2, 3].map((level) => ({ key: `Mod-Alt-${level}`, run: headingOf(level) })),
  { key: "Mod-Shift-Enter", run: (view) => tick(view, view.state.selection.main.head) },
  { key: "Enter", run: addRow },
  { key: "Enter", run: leave },
  { key: "Enter", run: insertNewlineContinueMarkupCommand({ nonTightLists: false }) },
  { key: "Backspace", run: deleteMarkupBackward },
  // CodeMirror lets Tab leave after Escape only if that Escape did nothing else, such as drop the selection.
  { key: "Escape", run: (view) => view.setTabFocusMode(ESCAPE_MILLISECONDS) },
  { key: "Tab", run: toCell(1), shift: toCell(-1) },
  { key: "Tab", run: nest(true), shift: nest(false) },
];
