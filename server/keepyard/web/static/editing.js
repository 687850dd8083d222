// The editor's page: it joins the editor, its toolbar, drafts, attaching and the preview. The form works without them.
import { element, latest, nonce, report, request, vault } from "./common.js";
import { draftsChecked } from "./drafts.js";
import { startAttaching } from "./editor-attaching.js";
import { keepDrafts } from "./editor-drafts.js";
import { place } from "./editor-naming.js";
import { covered, startToolbar } from "./editor-toolbar.js";

const SOURCE = "edit-as-source";
const form = document.getElementById("editing");
const { text, path } = form.elements;
const [pane, previewToggle, sourceToggle] = ["preview", "show-preview", "show-source"].map((id) => document.getElementById(id));
const bundle = form.dataset.editor && import(form.dataset.editor).catch(() => {
  document.getElementById("plain-notice").hidden = false;
});
let asSource = localStorage.getItem(SOURCE) === "true";

function changed() {
  text.dispatchEvent(new Event("input", { bubbles: true }));
}

let editor = {
  focus: () => text.focus(),
  set(value) {
    text.value = value;
    changed();
  },
  hold: () => (value) => {
    text.setRangeText(value, text.selectionEnd, text.selectionEnd, "end");
    changed();
  },
};

startAttaching(form, () => (place.isNote ? editor : null));
// A save that came back is at the address for a new note, which is not where a reload should lead.
if (form.dataset.address) history.replaceState(history.state, "", form.dataset.address);
// What is typed meanwhile would give way to the draft.
text.readOnly = true;
await draftsChecked;
text.readOnly = false;
keepDrafts(form, (value) => editor.set(value));

const preview = latest(async (signal) => {
  if (pane.hidden) return;
  const json = { path: place.path, text: text.value };
  pane.innerHTML = await (await request(`${vault}/preview`, { json, signal })).text();
  pane.querySelector("[data-assets]").dataset.assets.split(" ").filter(Boolean).forEach(addAsset);
}, 50);

/** Add a script or a style sheet that the preview has come to need. */
function addAsset(href) {
  if (href.endsWith(".js")) import(href).catch(report);
  else if (!document.querySelector(`link[href="${href}"]`)) document.head.append(element("link", { rel: "stylesheet", href }));
}

function showPreview(shown) {
  pane.hidden = !shown;
  pane.replaceChildren();
  previewToggle.ariaPressed = String(shown);
  for (const button of form.querySelectorAll("[role=toolbar] button, [data-command], #show-source")) button.disabled = shown;
  if (shown) preview();
  else editor.focus();
}

const mode = () => (!place.isNote ? "plain" : asSource ? "source" : "live");

function showMode() {
  form.querySelector("[role=toolbar]").hidden = !place.isNote;
  previewToggle.hidden = !place.isNote && pane.hidden;
  sourceToggle.hidden = !place.isNote || !editor.show;
  sourceToggle.ariaPressed = String(asSource);
  editor.show?.(mode());
}

previewToggle.addEventListener("click", () => showPreview(pane.hidden));
sourceToggle.addEventListener("click", () => {
  asSource = !asSource;
  showMode();
  localStorage.setItem(SOURCE, asSource);
});
form.addEventListener("input", preview);
path.addEventListener("input", showMode);
path.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
  event.preventDefault();
  editor.focus();
});
document.addEventListener("keydown", (event) => {
  const saves = event.key === "s" || (event.key === "Enter" && !event.shiftKey && event.target.isContentEditable);
  if (!(event.ctrlKey || event.metaKey) || !saves) return;
  event.preventDefault();
  // Saving would leave the page, and lose what is typed in the dialog.
  if (!document.querySelector("dialog[open]")) form.requestSubmit();
});

const { attach } = (await bundle) || {};
if (attach) {
  const suggest = async (name) => (await (await request(`${vault}/names?${new URLSearchParams({ name })}`)).json()).items;
  const addressOf = ({ kind, address }, more) => `${vault}/link?${new URLSearchParams({ to: address, kind, beside: place.path, ...more })}`;
  const tones = new Map(Object.entries(JSON.parse(form.dataset.tones)));
  editor = attach(text, { nonce, mode: mode(), covered, suggest, addressOf, tones });
  // A draft that is taken up can bring another name.
  text.addEventListener("input", () => queueMicrotask(showMode));
}
startToolbar(attach && ((name) => {
  editor.run(name);
  editor.focus();
}));
showMode();

// The editor lies below a conflict's questions, and the page must not scroll past them.
const question = form.querySelector(".clash:not(:has(:checked)) input");
if (question) question.focus();
else if (path.ariaInvalid || !path.value || document.activeElement === path) path.focus();
else editor.focus();
