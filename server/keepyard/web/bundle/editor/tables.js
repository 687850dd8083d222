// Tables are edited in place: each line is laid out as a row, and each stretch from one bar to the next as a cell.
import { EditorSelection, EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { enclosing } from "./syntax.js";

const MEASURED_ROWS = 30;

/** A row's cells. Each runs `from` its bar `to` the next, and has its words between `start` and `end`. */
export function cellsOf({ from, text }) {
  const first = /^[\s>]*/.exec(text)[0].length;
  const bars = [...text.matchAll(/\\.|\|/g)].filter(([found]) => found === "|").map(({ index }) => index);
  const edges = bars[0] === first ? [...bars] : [first - 1, ...bars];
  if (edges.length < 2 || text.slice(edges.at(-1) + 1).trim()) edges.push(text.length);
  return edges.slice(0, -1).map((bar, place) => {
    const inside = text.slice(bar + 1, edges[place + 1]);
    const start = from + bar + 1 + (inside.trim() ? inside.search(/\S/) : Math.min(1, inside.length));
    const to = from + (place === edges.length - 2 ? text.length : edges[place + 1]);
    return { from: from + (place ? bar : 0), to, start, end: start + inside.trim().length };
  });
}

/** The CSS of each column: a share of the width that follows the length of its words, and its alignment. */
export function columnStyles(doc, table) {
  const top = doc.lineAt(table.from).number;
  const bottom = Math.min(doc.lineAt(table.to).number, top + MEASURED_ROWS);
  const longest = [];
  for (let number = top; number <= bottom; number++) {
    if (number === top + 1) continue;
    cellsOf(doc.line(number)).forEach(({ start, end }, place) => (longest[place] = Math.max(longest[place] ?? 0, end - start)));
  }
  return cellsOf(doc.line(top + 1)).map(({ start, end }, place) => {
    const rule = doc.sliceString(start, end);
    const align = rule.endsWith(":") ? (rule.startsWith(":") ? "center" : "right") : "left";
    return `flex-grow: ${Math.min(4, Math.ceil((longest[place] || 1) / 16))}; text-align: ${align}`;
  });
}

/** The line of the cursor, with the numbers of the first and last lines of its table. */
function rowAt(state) {
  const line = state.doc.lineAt(state.selection.main.head);
  const table = enclosing(state, line.to, /^Table$/);
  return table && { line, top: state.doc.lineAt(table.from).number, bottom: state.doc.lineAt(table.to).number };
}

/** Select the next cell's words, or the previous one's. Past the table's end the key does what it usually does. */
export const toCell = (step) => (view) => {
  const { state } = view;
  const row = rowAt(state);
  if (!row) return false;
  const cells = cellsOf(row.line);
  let cell = cells[cells.findLastIndex(({ from }, place) => !place || from < state.selection.main.head) + step];
  if (!cell) {
    const number = row.line.number + (row.line.number + step === row.top + 1 ? 2 * step : step);
    if (number < row.top || number > row.bottom) return false;
    cell = cellsOf(state.doc.line(number)).at(step > 0 ? 0 : -1);
  }
  view.dispatch({ selection: EditorSelection.range(cell.start, cell.end), scrollIntoView: true });
  return true;
};

/** Add a row below the cursor's, which a line end would cut in two. From an empty last row, leave the table. */
export function addRow({ state, dispatch }) {
  const row = rowAt(state);
  if (!row || state.selection.main.head === row.line.from) return false;
  const { line, top, bottom } = row;
  const margin = /^[\s>]*/.exec(line.text)[0];
  const leaves = line.number === bottom && bottom > top + 1 && !/[^\s>|]/.test(line.text);
  const from = leaves ? line.from : state.doc.line(Math.max(line.number, top + 1)).to;
  const insert = leaves ? "\n" : `\n${margin}|${"  |".repeat(cellsOf(state.doc.line(top)).length)}`;
  const selection = { anchor: from + (leaves ? 1 : margin.length + 3) };
  dispatch(state.update({ changes: { from, to: leaves ? line.to : from, insert }, selection, scrollIntoView: true, userEvent: "input" }));
  return true;
}

const within = ({ start, end }, position) => Math.min(Math.max(position, start), end);

/** The place under the pointer. CodeMirror expects a line's words to wrap as one, so in a cell the browser is asked. */
function placeAt(view, { clientX: x, clientY: y }) {
  const element = document.elementFromPoint(x, y)?.closest(".md-cell");
  if (!element) return view.posAtCoords({ x, y }, false);
  const caret = document.caretPositionFromPoint?.(x, y);
  const position = element.contains(caret?.offsetNode) ? view.posAtDOM(caret.offsetNode, caret.offset) : view.posAtCoords({ x, y }, false);
  const column = [...element.parentElement.querySelectorAll(".md-cell")].indexOf(element);
  const cell = cellsOf(view.state.doc.lineAt(view.posAtDOM(element)))[column];
  return cell ? within(cell, position) : position;
}

/** A click or a tap puts the cursor among a cell's words. Beyond the row's last bar, typing would be in no cell. */
export const clickingCells = [
  EditorView.mouseSelectionStyle.of((view, event) => {
    if (event.button || event.detail > 1 || event.shiftKey || !event.target.closest(".md-cell")) return null;
    let anchor = placeAt(view, event);
    return {
      get: (moved) => EditorSelection.single(anchor, placeAt(view, moved)),
      update: ({ changes }) => void (anchor = changes.mapPos(anchor)),
    };
  }),
  EditorState.transactionFilter.of((transaction) => {
    const { empty, head } = transaction.newSelection.main;
    if (!empty || transaction.docChanged || !transaction.isUserEvent("select.pointer")) return transaction;
    const line = transaction.newDoc.lineAt(head);
    if (!enclosing(transaction.startState, line.to, /^Table$/)) return transaction;
    const cell = cellsOf(line).findLast(({ from }, place) => !place || from < head);
    return [transaction, { selection: { anchor: within(cell, head) } }];
  }),
];
