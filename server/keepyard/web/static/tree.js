// The sidebar's tree. What changes it is in tree-editing.js, which is loaded on first use.
import { element, escapePath, icon, report, request, user, vault } from "./common.js";
import { follow } from "./live.js";

export const tree = document.querySelector("[data-tree]");
export let { current } = tree.dataset;
const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const isWithin = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const isNote = (path) => /\.md$/i.test(path);
export const pageOf = (path) => `${vault}/${isNote(path) ? "notes" : "files"}/${escapePath(path)}`;
export const rowAt = (path) => [...tree.querySelectorAll(".entry")].find((row) => row.entry.path === path);

const MOST_REMEMBERED = 20;
const STATE = `tree:${user}:${vault}`;
const writable = "writable" in tree.dataset;
const scroller = tree.parentElement;
const remembered = JSON.parse(sessionStorage.getItem(STATE)) ?? { open: [], top: 0 };
/** The open folders, the latest last. */
export const open = new Set(remembered.open.slice(-MOST_REMEMBERED));
/** For a long folder, how many rows the person has asked to see. */
const lengths = new Map();

export function reveal(path) {
  for (let folder = folderOf(path); folder; folder = folderOf(folder)) open.add(folder);
}

async function ask(folders, cursor = "") {
  const query = new URLSearchParams([...folders.map((folder) => ["folder", folder]), ["cursor", cursor]]);
  return (await request(`${vault}/tree?${query}`)).json();
}

function item(entry, answer) {
  const { path, kind } = entry;
  const title = entry.label ?? (kind === "note" ? nameOf(path).slice(0, -3) : nameOf(path));
  const label = element("span", {}, title);
  const control =
    kind === "folder"
      ? element("button", { type: "button", title, ariaExpanded: open.has(path) }, icon("right"), label)
      : element("a", { href: pageOf(path), title }, icon(kind), label);
  if (path === current) control.ariaCurrent = "page";
  const row = element("div", { className: "entry", draggable: writable }, control);
  row.entry = { ...entry, title, commit: answer.commit };
  if (writable) {
    const menu = { type: "button", className: "actions", ariaLabel: `Actions for ${title}`, ariaHasPopup: "menu" };
    row.append(element("button", menu, icon("more")));
  }
  return element("li", {}, row);
}

/** A folder's list, with those of its open folders. `answer` may hold their rows already. */
async function listOf(folder, answer) {
  const list = element("ul");
  if (!answer || !Object.hasOwn(answer.folders, folder)) answer = await ask([folder]);
  let page = answer.folders[folder];
  list.append(...page.items.map((entry) => item(entry, answer)));
  while (page.cursor && list.children.length < (lengths.get(folder) ?? 0)) {
    const next = await ask([folder], page.cursor);
    page = next.folders[folder];
    list.append(...page.items.map((entry) => item(entry, next)));
  }
  if (page.cursor) list.append(...beyond(folder, list, page.total, answer));
  for (const { firstChild: row } of list.children) {
    if (row.entry?.kind === "folder" && open.has(row.entry.path)) row.after(await listOf(row.entry.path, answer));
  }
  return list;
}

// The end of a long folder: the way to this page, if it lies further on, and a button for the rest.
function beyond(folder, list, total, answer) {
  const shown = list.children.length;
  const more = element("button", { type: "button", className: "rest" }, `${total - shown} more…`);
  more.addEventListener("click", async () => {
    lengths.set(folder, shown + 1);
    await draw().catch(report);
    (folder ? rowAt(folder)?.nextSibling : tree.firstChild)?.children[shown]?.querySelector("a, button").focus();
  });
  const start = folder && `${folder}/`;
  const [name, ...below] = current.startsWith(start) ? current.slice(start.length).split("/") : [];
  const path = start + name;
  const isMissing = name && ![...list.children].some((each) => each.firstChild.entry.path === path);
  const kind = below.length ? "folder" : isNote(path) ? "note" : "file";
  const label = below.length ? undefined : tree.dataset.label || undefined;
  return [element("li", {}, more), ...(isMissing ? [item({ path, kind, label }, answer)] : [])];
}

async function listAll() {
  const isVisible = (folder) => !folder || (open.has(folder) && isVisible(folderOf(folder)));
  return listOf("", await ask(["", ...[...open].filter(isVisible).slice(0, MOST_REMEMBERED)]));
}

let drawing = 0;
/** List the open folders afresh. The row at `focused`, or else the one that has the focus, has it afterwards. */
export async function draw(focused) {
  const turn = ++drawing;
  const list = await listAll();
  if (turn !== drawing) return;
  focused ??= document.activeElement.closest(".entry")?.entry?.path;
  tree.replaceChildren(list);
  rowAt(focused)?.firstChild.focus();
}

async function toggle(row, opening = !open.has(row.entry.path)) {
  open[opening ? "add" : "delete"](row.entry.path);
  row.firstChild.ariaExpanded = opening;
  const list = opening && (await listOf(row.entry.path));
  row.parentElement.querySelector(":scope > ul")?.remove();
  if (list && open.has(row.entry.path)) row.after(list);
}

const edit = (action, ...given) => import("./tree-editing.js").then((editing) => editing[action](...given)).catch(report);

tree.addEventListener("click", ({ target }) => {
  const row = target.closest(".entry");
  if (target.closest(".actions")) edit("showMenu", row);
  else if (target.closest("[aria-expanded]")) toggle(row).catch(report);
});

tree.addEventListener("keydown", (event) => {
  const row = event.target.closest(".entry");
  if (!row || event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = [...tree.querySelectorAll(".entry")];
  const step = (by) => rows[rows.indexOf(row) + by]?.firstChild.focus();
  const expanded = row.firstChild.ariaExpanded;
  const keys = {
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    ArrowRight: () => (expanded === "false" ? toggle(row).catch(report) : expanded && step(1)),
    ArrowLeft: () => (expanded === "true" ? toggle(row) : rowAt(folderOf(row.entry.path))?.firstChild.focus()),
    ...(writable && { F2: () => edit("rename", row), Delete: () => edit("remove", row) }),
  };
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});

// A browser wants its answers to a drag at once, so these cannot wait for another script.
let dragged = null;

/** The folder that would take what is dragged: the one under the pointer, or the one that holds the file there. */
function dropFolder({ target }) {
  const entry = target.closest("li")?.firstChild.entry;
  const folder = !entry ? "" : entry.kind === "folder" ? entry.path : folderOf(entry.path);
  return dragged && folder !== folderOf(dragged.path) && !isWithin(folder, dragged.path) ? folder : null;
}

function markDrop(folder) {
  document.querySelector(".drop-target")?.classList.remove("drop-target");
  if (folder !== null) (rowAt(folder)?.parentElement ?? tree).classList.add("drop-target");
}

if (writable) {
  tree.addEventListener("dragstart", ({ target, dataTransfer }) => {
    dragged = target.closest?.(".entry")?.entry;
    if (dragged?.kind === "folder") dataTransfer.setData("text/plain", dragged.path);
    dataTransfer.effectAllowed = "all";
  });
  for (const type of ["dragenter", "dragover"]) {
    tree.addEventListener(type, (event) => {
      const folder = dropFolder(event);
      tree.classList.toggle("dragging", Boolean(dragged?.path.includes("/")));
      markDrop(folder);
      if (folder === null) return;
      event.preventDefault();
      event.dataTransfer.dropEffect = "move";
    });
  }
  tree.addEventListener("dragleave", ({ relatedTarget }) => tree.contains(relatedTarget) || markDrop(null));
  tree.addEventListener("drop", (event) => {
    const folder = dropFolder(event);
    event.preventDefault();
    if (folder !== null) edit("move", dragged, folder);
  });
  tree.addEventListener("dragend", () => {
    dragged = null;
    markDrop(null);
    tree.classList.remove("dragging");
  });
}

const isInUse = () => dragged || tree.matches(":active") || scroller.querySelector(".renaming, [role=menu]");
let retry;

/** Show the files that others have added, moved or deleted, once that gets in no one's way. */
async function keepUp() {
  clearTimeout(retry);
  if (current !== tree.dataset.current) reveal((current = tree.dataset.current));
  const state = () => JSON.stringify([drawing, ...open]);
  const before = state();
  const list = !isInUse() && (await listAll());
  if (!list || isInUse() || state() !== before) return void (retry = setTimeout(() => keepUp().catch(() => {}), 300));
  if (list.isEqualNode(tree.firstChild)) return;
  const row = document.activeElement.closest(".entry");
  const place = row && [...row.children].indexOf(document.activeElement);
  tree.replaceChildren(list);
  if (row) rowAt(row.entry.path)?.children[place].focus({ preventScroll: true });
}

follow(["files"], keepUp);
addEventListener("pagehide", () => sessionStorage.setItem(STATE, JSON.stringify({ open: [...open], top: scroller.scrollTop })));

reveal(current);
draw()
  .then(() => {
    scroller.scrollTop = remembered.top;
    // Not scrollIntoView, which would also move the place from which the Tab key starts.
    const [row, box] = [rowAt(current), scroller].map((each) => each?.getBoundingClientRect());
    if (row && (row.top < box.top || row.bottom > box.bottom)) scroller.scrollTop += row.top - box.top - box.height / 2;
  })
  // Leaving the page cancels this, which is nothing to report.
  .catch(() => {});
