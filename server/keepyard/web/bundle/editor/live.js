// Formatting in place. These are decorations over the source, which they never change, and only of the lines in view.
import { forceParsing, syntaxTree } from "@codemirror/language";
import { Decoration, EditorView, ViewPlugin } from "@codemirror/view";
import { isElsewhere, linkOf } from "./syntax.js";
import { cellsOf, clickingCells, columnStyles } from "./tables.js";
import { Checkbox, Label, Picture } from "./widgets.js";

const INLINE = { StrongEmphasis: "strong", Emphasis: "em", Strikethrough: "s", Highlight: "mark", InlineCode: "code" };
const PICTURE = /\.(png|jpe?g|gif|webp|avif|bmp|svg)$/i;
const CALLOUT = /^(>\s*)\[!([\w-]+)(?:\|[^\]]*)?\][+-]?[ \t]*/;
const DEEPEST = 8;
const PARSE_MILLISECONDS = 40;

/** One pass over the visible part of the syntax tree. A method that is named for a kind of node decorates it. */
class Painter {
  marks = [];
  cells = [];
  lines = new Map();

  constructor(view, options) {
    Object.assign(this, { options, state: view.state, doc: view.state.doc });
    this.cursors = view.hasFocus ? view.state.selection.ranges : [];
    const done = new Set();
    for (const range of view.visibleRanges) {
      this.range = range;
      const enter = ({ node, name, from, to, type }) => {
        // An inline node can reach into two ranges of one long line.
        const key = `${name} ${from} ${to}`;
        if (!type.is("Block") && done.has(key)) return;
        done.add(key);
        if (name in INLINE) this.inline(node);
        else if (/Heading\d$/.test(name)) this.heading(node);
        else this[name]?.(node);
      };
      syntaxTree(view.state).iterate({ ...range, enter });
    }
    for (const [from, { classes, list, quote }] of this.lines) {
      const style = `--list: ${Math.min(list, DEEPEST)}; --quote: ${Math.min(quote, DEEPEST)}`;
      this.marks.push(Decoration.line({ class: [...classes].join(" "), attributes: { style } }).range(from));
    }
  }

  touched({ from, to }) {
    return this.cursors.some((cursor) => cursor.from <= to && cursor.to >= from);
  }

  mark(from, to, spec) {
    if (from < to) this.marks.push(Decoration.mark(spec).range(from, to));
  }

  /** A view plugin may not hide a line end. */
  hide(from, to, widget) {
    if (from < to && to <= this.doc.lineAt(from).to) this.marks.push(Decoration.replace({ widget }).range(from, to));
  }

  /** Markup is faint while the cursor is in `owner`, and otherwise gives way to `widget` or to nothing. */
  markup(from, to, owner, widget) {
    if (this.touched(owner)) this.mark(from, to, { class: "md-markup" });
    else this.hide(from, to, widget);
  }

  afterSpace(position) {
    return position + (this.doc.sliceString(position, position + 1) === " " ? 1 : 0);
  }

  style(line, ...classes) {
    if (!this.lines.has(line.from)) this.lines.set(line.from, { classes: new Set(), list: 0, quote: 0 });
    const style = this.lines.get(line.from);
    for (const name of classes) if (name) style.classes.add(name);
    return style;
  }

  *visibleLines({ from, to }) {
    const last = this.doc.lineAt(Math.min(to, this.range.to)).number;
    for (let number = this.doc.lineAt(Math.max(from, this.range.from)).number; number <= last; number++) yield this.doc.line(number);
  }

  /** Style a block's lines, and name its first and last. */
  block(node, name) {
    const lines = [...this.visibleLines(node)];
    for (const line of lines) this.style(line, name, line.from <= node.from && `${name}-first`, line.to >= node.to && `${name}-last`);
    return lines;
  }

  inline(node) {
    this.mark(node.from, node.to, { tagName: INLINE[node.name] });
    for (const { from, to } of [node.firstChild, node.lastChild]) this.markup(from, to, node);
  }

  heading(node) {
    const line = this.doc.lineAt(node.from);
    // A lone `#` is more likely the start of a tag, and a lone `-` below a line that of a list.
    const marks = node.getChildren("HeaderMark");
    if (node.to - node.from === 1 || (node.name.startsWith("Setext") && marks[0].to - marks[0].from < 2)) return;
    this.style(line, `md-h${node.name.at(-1)}`);
    for (const { from, to } of marks) this.markup(from, this.afterSpace(to), { from: line.from, to: node.to });
  }

  Escape(node) {
    if (node.parent.name !== "Wikilink") this.markup(node.from, node.from + 1, node);
  }

  Hashtag({ from, to }) {
    this.mark(from, to, { class: "tag" });
  }

  Remark({ from, to }) {
    this.mark(from, to, { class: "md-markup" });
  }

  Formula({ from, to }) {
    this.mark(from, to, { class: "md-formula" });
  }

  URL(node) {
    if (!/^(Link|Image)$/.test(node.parent.name)) this.mark(node.from, node.to, { class: "md-link" });
  }

  Link(node) {
    const link = linkOf(this.state, node);
    if (!link) return;
    if (link.embed && (isElsewhere(link) || PICTURE.test(link.address.split("#")[0]))) return this.picture(node, link);
    if (link.from === link.to) return this.mark(node.from, node.to, { class: "md-link" });
    this.mark(link.from, link.to, { class: link.embed ? "md-link md-embed" : "md-link" });
    this.markup(node.from, link.from, node);
    this.markup(link.to, node.to, node);
  }

  Image(node) {
    this.Link(node);
  }

  Wikilink(node) {
    this.Link(node);
  }

  // Loading a picture from another site would tell its host who reads the note.
  picture(node, link) {
    const [, label, width] = /^(.*?)(?:(?:^|\|)(\d{1,4})(?:x\d{1,4})?)?$/s.exec(this.doc.sliceString(link.from, link.to));
    const widget = isElsewhere(link)
      ? new Label("withheld", `${label || "Image"} (from another site)`)
      : new Picture(this.options.addressOf(link, { picture: 1 }), label || link.address, width);
    this.markup(node.from, node.to, node);
    this.marks.push(Decoration.widget({ widget, side: 1 }).range(node.to));
  }

  HorizontalRule(node) {
    if (!this.touched(node)) this.style(this.doc.lineAt(node.from), "md-rule");
    this.markup(node.from, node.to, node);
  }

  FencedCode(node) {
    this.block(node, "md-code");
    for (const { from, to } of node.getChildren("CodeMark")) this.markup(from, to, node);
  }

  CodeInfo({ from, to }) {
    this.mark(from, to, { class: "md-markup" });
  }

  CodeBlock(node) {
    this.block(node, "md-code");
  }

  Frontmatter(node) {
    for (const line of this.block(node, "md-properties")) {
      const key = /^[^\s#-][^:]*:(?=\s|$)/.exec(line.text);
      if (line.from === node.from || line.to === node.to) this.markup(line.from, line.to, node);
      else if (key) this.mark(line.from, line.from + key[0].length, { class: "md-key" });
    }
  }

  Blockquote(node) {
    const first = this.doc.lineAt(node.from);
    const depth = depthIn(node, "Blockquote");
    const callout = CALLOUT.exec(first.text.slice(node.from - first.from));
    const boxed = callout && depth === 1;
    for (const line of this.block(node, boxed ? "md-callout" : "md-quote")) {
      this.style(line, boxed && this.options.tones.get(callout[2].toLowerCase())).quote = depth;
    }
    if (!callout) return;
    const [start, end] = [node.from + callout[1].length, node.from + callout[0].length];
    const kind = callout[2][0].toUpperCase() + callout[2].slice(1).toLowerCase();
    this.style(first, "callout-title");
    this.markup(start, end, first, end === first.to ? new Label("", kind) : undefined);
  }

  QuoteMark({ from, to }) {
    const line = this.doc.lineAt(from);
    // In a table the marks are part of the first cell, so there they show only with the cursor at them.
    this.markup(from, this.afterSpace(to), line.text.includes("|") ? { from: line.from, to } : line);
  }

  ListItem(node) {
    const depth = depthIn(node, "ListItem");
    for (const line of this.visibleLines(node)) this.style(line).list = depth;
    const mark = node.getChild("ListMark");
    const box = node.getChild("Task")?.firstChild;
    const line = this.doc.lineAt(mark.from);
    const to = this.afterSpace((box ?? mark).to);
    if (to === mark.to && this.touched(line)) return;
    // The indent gives way to padding, so that wrapped lines line up. One space of it belongs to a quote's mark.
    const before = line.text.slice(0, mark.from - line.from);
    const from = line.from + (/^(?:.*> ?)?(?=\s*$)/.exec(before)?.[0].length ?? before.length);
    const checked = Boolean(box) && this.doc.sliceString(box.from + 1, box.to - 1) !== " ";
    const text = this.doc.sliceString(mark.from, mark.to);
    this.style(line, "md-item", checked && "md-done");
    const widget = box ? new Checkbox(checked) : new Label("md-marker", /\d/.test(text) ? text : "•");
    if (this.cursors.some(({ head }) => head >= from && head < to)) this.mark(from, to, { class: "md-markup" });
    else this.hide(from, to, widget);
  }

  /** The further lines of a list's item have its padding, in place of their indent. */
  Paragraph(node) {
    if (node.parent.name !== "ListItem") return;
    for (const line of this.visibleLines(node)) {
      const to = line.from + /^\s*/.exec(line.text)[0].length;
      if (!/^\s*([-*+]|\d+[.)])\s/.test(line.text)) this.markup(line.from, to, { from: line.from, to: to - 1 });
    }
  }

  Task(node) {
    this.Paragraph(node);
  }

  Table(node) {
    const styles = columnStyles(this.doc, node);
    const top = this.doc.lineAt(node.from).number;
    for (const line of this.visibleLines(node)) {
      const isRule = line.number === top + 1;
      if (this.lines.get(line.from)?.classes.has("md-row")) continue;
      this.style(line, "md-row", line.number === top && "md-head", this.touched(line) ? "md-active" : isRule && "md-folded");
      for (const { index, 0: found } of line.text.matchAll(/\\.|[ |]+/g)) {
        if (found[0] !== "\\" && found.includes("|")) this.mark(line.from + index, line.from + index + found.length, { class: "md-bar" });
      }
      cellsOf(line).forEach(({ from, to }, place) => {
        const spec = { class: "md-cell", attributes: { style: styles[place] ?? "" }, inclusiveStart: !place, inclusiveEnd: to === line.to };
        if (from < to) this.cells.push(Decoration.mark(spec).range(from, to));
      });
    }
  }
}

const isParsed = ({ state, viewport }) => syntaxTree(state).length >= viewport.to;

function depthIn(node, name) {
  let depth = 0;
  for (let each = node; each && depth <= DEEPEST; each = each.parent) if (each.name === name) depth++;
  return depth;
}

/** `addressOf(link, query)` is where this server shows what a link leads to, and `tones` maps callouts to classes. */
export function liveFormatting(options) {
  class Live {
    constructor(view) {
      this.paint(view);
    }

    paint(view) {
      const { marks, cells } = new Painter(view, options);
      this.marks = Decoration.set(marks, true);
      this.cells = Decoration.set(cells, true);
      this.stale = false;
      this.catchUp(view);
    }

    // CodeMirror rations its parsing, and far down a long note it would leave the lines in view plain for a while.
    catchUp(view) {
      clearTimeout(this.timer);
      if (isParsed(view)) return;
      this.timer = setTimeout(() => forceParsing(view, view.viewport.to, PARSE_MILLISECONDS) || this.catchUp(view), PARSE_MILLISECONDS / 2);
    }

    destroy() {
      clearTimeout(this.timer);
    }

    update({ view, state, startState, changes, docChanged, viewportChanged, selectionSet, focusChanged }) {
      // Until the parser is back, the lines keep their look, and so do not flicker at each key.
      if (!isParsed(view)) {
        const isOnOneLine = (from, to, { point }) => !point || to <= state.doc.lineAt(from).to;
        [this.marks, this.cells] = [this.marks.map(changes).update({ filter: isOnOneLine }), this.cells.map(changes)];
        return this.catchUp(view);
      }
      this.stale ||= selectionSet || focusChanged;
      const changed = docChanged || viewportChanged || syntaxTree(state) !== syntaxTree(startState);
      if (changed || (this.stale && !this.pressed)) this.paint(view);
    }
  }

  // Markup that appeared while the button is down would move the words from under the pointer.
  function mousedown(_, view) {
    this.pressed = true;
    const listening = new AbortController();
    const release = () => {
      listening.abort();
      this.pressed = false;
      view.dispatch({});
    };
    for (const kind of ["mouseup", "dragend", "keydown"]) addEventListener(kind, release, { signal: listening.signal });
  }

  const plugin = ViewPlugin.fromClass(Live, { decorations: ({ marks }) => marks, eventObservers: { mousedown } });
  return [plugin, clickingCells, EditorView.outerDecorations.of((view) => view.plugin(plugin)?.cells ?? Decoration.none)];
}
