// What every form does: it asks if it must, is sent once, and shows a refusal by the field at fault.
import { csrf, element, toast } from "./common.js";

const TYPED = "input:not([type=hidden], [hidden]), textarea, select";
// The server would answer a repeat without acting again. Not sending it spares the first request from being cut off.
const REPEAT_MILLISECONDS = 2000;
let last = {};

document.addEventListener("submit", (event) => {
  const form = event.target;
  const sent = String(new URLSearchParams(new FormData(form, event.submitter)));
  const isRepeat = last.form === form && last.sent === sent && event.timeStamp - last.at < REPEAT_MILLISECONDS;
  if (isRepeat || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else if (form.method === "post") last = { form, sent, at: performance.now() };
});

// A box that sends its form would send the opposite on a double click, and clash with itself.
document.addEventListener("click", (event) => {
  const isSending = event.target.form === last.form && event.timeStamp - last.at < REPEAT_MILLISECONDS;
  if (isSending && event.target.matches("[type=checkbox][data-submit]")) event.preventDefault();
});

/** Do what Enter does in a one-line field. A form whose first button is disabled has no default answer. */
export function pressDefault(form) {
  const buttons = [...form.elements].filter(({ type }) => type === "submit");
  const answers = buttons.filter(({ disabled }) => !disabled).map(({ textContent }) => textContent.trim());
  if (!buttons[0]?.disabled) form.requestSubmit(buttons[0]);
  else if (answers.length) toast(`Choose ${answers.join(" or ")}.`);
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !event.target.form) return;
  event.preventDefault();
  pressDefault(event.target.form);
});

const isVersion = ({ type, name }) => type === "hidden" && /^was\.|hash$/.test(name);
const actionOf = (form) => new URL(form.getAttribute("action") ?? "", location).pathname;

// Hidden fields say what a form is about. Those that name a version may have moved on since it was sent.
function sentForm({ action, fields }) {
  const identifies = (control) => control.type === "hidden" && !["csrf", "once"].includes(control.name) && !isVersion(control);
  const fitting = [...document.forms].filter((form) => {
    const controls = [...form.elements];
    return (
      form.method === "post" &&
      decodeURI(actionOf(form)) === decodeURI(action) &&
      Object.keys(fields).every((name) => controls.some((control) => control.name === name)) &&
      controls.filter(identifies).every(({ name, value }) => fields[name]?.includes(value))
    );
  });
  return fitting.find((form) => form.querySelector(TYPED));
}

function refill(form, fields) {
  for (const control of form.elements) {
    const values = fields[control.name];
    if (control.matches("[type=checkbox], [type=radio]")) control.checked = Boolean(values?.includes(control.value));
    else if (values && (control.matches(TYPED) || control.name.startsWith("was."))) control.value = values.at(-1);
  }
}

// The field that the server names, else the one whose value the message quotes, else the first to type in.
function fieldAtFault(form, { argument, message }) {
  const controls = [...form.querySelectorAll(TYPED)];
  const texts = controls.filter((control) => !control.matches("select, [type=checkbox], [type=radio]"));
  return (
    controls.find(({ name }) => name && (argument === name || argument.startsWith(`${name}_`))) ??
    texts.find(({ value }) => value.trim() && message.includes(`"${value.trim()}"`)) ??
    texts[0] ??
    controls[0]
  );
}

// If the form is no longer on the page, the server's notice stays, with the text that was typed.
function showRefusal(notice) {
  const refusal = JSON.parse(notice.dataset.refusal);
  const form = sentForm(refusal);
  if (!form || form.querySelector("[data-submit]")) return;
  refill(form, refusal.fields);
  takeCharge(form);
  const field = fieldAtFault(form, refusal);
  const message = element("p", { id: "field-error", className: "field-error", role: "alert" }, refusal.message);
  notice.remove();
  (field.closest("label") ?? field).after(message);
  field.ariaInvalid = "true";
  field.setAttribute("aria-describedby", message.id);
  unfold(form);
  form.closest("dialog")?.showModal();
  field.focus();
}

function unfold(form) {
  for (let fold = form.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

// After Back, a browser would put old text into a form that names the newest version, and saving that would undo what
// others have done since. So the page keeps such a form's unsent text itself, with the version that it was typed over.
const namesVersion = (form) => form?.method === "post" && [...form.elements].some(isVersion);
let unsent = null;

function takeCharge(form) {
  if (!namesVersion(form)) return;
  form.autocomplete = "off";
  // The editor has drafts of its own, and a box that sends its form would send it if it were ticked again here.
  if (!form.matches("[data-drafts]") && !form.querySelector("[type=password], [type=checkbox][data-submit]")) unsent = form;
}

document.addEventListener("input", ({ target }) => takeCharge(target.form));
addEventListener("submit", ({ target, defaultPrevented }) => {
  if (target === unsent && !defaultPrevented) unsent = null;
});
addEventListener("pagehide", () => {
  if (!unsent?.isConnected) return;
  const data = new FormData(unsent);
  const fields = Object.fromEntries([...data.keys()].filter((name) => name !== "csrf" && name !== "once").map((name) => [name, data.getAll(name)]));
  sessionStorage.setItem("unsent", JSON.stringify({ csrf, address: location.href, action: actionOf(unsent), fields }));
});

function showUnsent() {
  const kept = JSON.parse(sessionStorage.getItem("unsent"));
  // It waits for its own page, and does not outlast the session.
  if (!kept || (kept.csrf === csrf && kept.address !== location.href)) return;
  sessionStorage.removeItem("unsent");
  const form = kept.csrf === csrf && performance.getEntriesByType("navigation")[0]?.type === "back_forward" && sentForm(kept);
  if (!form) return;
  refill(form, kept.fields);
  for (const control of [...form.elements].filter(isVersion)) control.value = kept.fields[control.name]?.shift() ?? "";
  takeCharge(form);
  unfold(form);
}

const address = new URL(location);
if (address.searchParams.has("outcome")) {
  address.searchParams.delete("outcome");
  history.replaceState(null, "", address);
}
const notice = document.querySelector("[data-refusal]");
if (notice) showRefusal(notice);
else showUnsent();
