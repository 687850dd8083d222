// Renaming, moving and deleting in the sidebar's tree.
import { element, report, request, toast, vault } from "./common.js";
import { picker } from "./picker.js";
import { current, draw, folderOf, isWithin, open, pageOf, reveal, rowAt, tree } from "./tree.js";

const folderPage = (folder) => `${vault}/folders?${new URLSearchParams({ folder })}`;
const addressOf = (path) => (path.endsWith("/") ? folderPage(path.slice(0, -1)) : pageOf(path));
// Any other page stays, since it may hold typing. The editor follows a move when it saves.
const showsFiles = /^\/(notes|files|folders)(\/|$)/.test(location.pathname.slice(vault.length));

const send = async (action, fields) =>
  (await request(`${vault}/tree/${action}`, { method: "POST", body: new URLSearchParams(fields) })).json();

/** Show what has become of `path`: go to `address` if this page showed it, and otherwise list the tree afresh. */
async function conclude(path, message, address, focused) {
  const isGone = showsFiles && isWithin(current, path);
  if (isGone || location.pathname === `${vault}/folders`) {
    sessionStorage.setItem("toast", message);
    return isGone ? location.replace(address) : location.reload();
  }
  toast(message);
  await draw(focused);
}

async function relocate({ path }, change) {
  const moved = await send("move", { path, ...change });
  const followed = (inside) => moved.path + inside.slice(path.length);
  for (const folder of [...open].filter((each) => isWithin(each, path))) {
    open.delete(folder);
    open.add(followed(folder));
  }
  reveal(moved.path);
  await conclude(path, moved.message, addressOf(followed(current)), moved.path);
}

// A refusal often means that the tree is out of date.
async function refused(error) {
  report(error);
  await draw();
}

export const move = (entry, folder) => relocate(entry, { folder }).catch(refused);

export async function remove(row) {
  const { path, kind, title, files, commit } = row.entry;
  // The open file's page follows its changes, so it knows better than the tree which version has been seen.
  const hash = (path === current && document.querySelector("main form[action$='/delete'] [name=hash]")?.value) || "";
  const contents = kind !== "folder" ? "" : files === 1 ? " and the file in it" : ` and the ${files ? `${files} ` : ""}files in it`;
  if (!confirm(`Delete “${title}”${contents}? This can be undone in Activity.`)) return;
  const item = row.parentElement;
  const near = (item.nextSibling ?? item.previousSibling)?.firstChild.entry?.path ?? folderOf(path);
  await send("delete", { path, commit, hash }).then(({ message }) => conclude(path, message, folderPage(folderOf(path)), near), refused);
}

// A task is named by its title, which is changed on the board.
const canRename = ({ kind, label }) => !(kind === "file" && label);

export function rename(row) {
  const { entry } = row;
  if (!canRename(entry) || row.hidden) return;
  const input = element("input", { value: entry.title, ariaLabel: `New name for ${entry.title}`, autocomplete: "off", enterKeyHint: "done" });
  const problem = element("p", { id: "rename-problem", className: "field-error", role: "alert", hidden: true });
  const form = element("form", { className: "renaming" }, input, problem);
  let state = "typing";

  function cancel(refocus) {
    state = "over";
    form.remove();
    row.hidden = false;
    if (refocus) row.firstChild.focus();
  }

  async function save(refocus) {
    if (state !== "typing") return;
    if (input.value.trim() === entry.title) return cancel(refocus);
    state = "saving";
    try {
      await relocate(entry, { name: input.value });
    } catch (error) {
      state = "typing";
      Object.assign(problem, { textContent: error.message, hidden: false });
      input.ariaInvalid = "true";
      input.setAttribute("aria-describedby", problem.id);
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save(true);
  });
  input.addEventListener("input", () => (problem.hidden = true));
  input.addEventListener("blur", () => {
    // Turning to another window is no answer. Leaving a name that was refused gives up.
    if (state === "typing" && document.hasFocus()) problem.hidden ? save(false) : cancel(false);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    cancel(true);
  });
  row.hidden = true;
  row.after(form);
  input.focus();
  const ending = entry.kind === "file" ? entry.title.lastIndexOf(".") : -1;
  input.setSelectionRange(0, ending > 0 ? ending : entry.title.length);
}

const dialog = document.getElementById("move-to");
let moving;

async function destinations(text, signal) {
  const typed = text.trim().replace(/^\/+|\/+$/g, "");
  const found = await (await request(`${vault}/tree/folders?${new URLSearchParams({ q: typed })}`, { signal })).json();
  const choices = found.map((folder) => ({ folder, label: folder, icon: "folder" }));
  if (!typed) choices.unshift({ folder: "", label: "The top of the vault", icon: "home" });
  else if (!found.some((folder) => folder.toLowerCase() === typed.toLowerCase())) {
    choices.push({ folder: typed, label: `New folder “${typed}”`, icon: "plus" });
  }
  return choices.filter(({ folder }) => folder !== folderOf(moving.path) && !isWithin(folder, moving.path));
}

function chooseFolder({ entry }) {
  if (!moving) picker(dialog, destinations, ({ folder }) => move(moving, folder));
  moving = entry;
  dialog.querySelector("input").placeholder = `Move “${entry.title}” to…`;
  dialog.showModal();
}

export function showMenu(row) {
  const { path, kind } = row.entry;
  const opener = row.querySelector(".actions");
  const menu = element("div", { className: "popover", popover: "auto", role: "menu", ariaLabel: opener.ariaLabel });
  const entries = [
    kind === "folder" && ["New note here", () => location.assign(`${vault}/edit?${new URLSearchParams({ folder: path })}`)],
    kind === "folder" && ["Open its page", () => location.assign(folderPage(path))],
    canRename(row.entry) && ["Rename", rename],
    ["Move to…", chooseFolder],
    ["Delete", remove],
  ];
  for (const [label, act] of entries.filter(Boolean)) {
    const button = element("button", { type: "button", role: "menuitem", tabIndex: -1 }, label);
    button.classList.toggle("danger", act === remove);
    button.addEventListener("click", () => {
      menu.hidePopover();
      // The tree may have been listed afresh while the menu was open.
      act(Object.assign(rowAt(path) ?? row, { entry: row.entry }));
    });
    menu.append(button);
  }
  menu.addEventListener("keydown", (event) => {
    const all = [...menu.children];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) all.at((all.indexOf(event.target) + step) % all.length).focus();
    else if (event.key === "Escape" || event.key === "Tab") menu.hidePopover();
    else return;
    event.preventDefault();
  });
  menu.addEventListener("toggle", ({ newState }) => newState === "closed" && menu.remove());
  tree.after(menu);
  opener.focus();
  menu.showPopover();
  const box = opener.getBoundingClientRect();
  menu.style.left = `${Math.max(0, box.right - menu.offsetWidth)}px`;
  menu.style.top = `${box.bottom + menu.offsetHeight < innerHeight ? box.bottom : box.top - menu.offsetHeight}px`;
  menu.firstChild.focus();
}
