// Behaviour that every page has, declared in the markup by data attributes.
import { report, request, showTimes, singleKeysAct, tickedEarly, toast } from "./common.js";

const sidebar = document.getElementById("sidebar");
const sidebarButton = document.querySelector("[data-menu]");

/** On a narrow screen, where it lies over the page. */
function showSidebar(shown) {
  sidebarButton.ariaExpanded = document.body.classList.toggle("menu-open", shown);
  if (shown) sidebar.querySelector("summary").focus();
}

function closeMenu(menu) {
  if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu.open = false;
}

function labelKeysSwitch() {
  document.querySelector("[data-keys-switch] span").textContent = `Turn ${singleKeysAct() ? "off" : "on"} one-key shortcuts`;
}

const clicks = {
  "data-open": (button) => {
    const menu = button.closest("details.menu");
    if (menu) closeMenu(menu);
    document.getElementById(button.dataset.open).showModal();
    if (button.dataset.open === "quick-open") import("./switcher.js").catch(report);
  },
  "data-close": (button) => button.closest("dialog").close(),
  "data-back": () => history.back(),
  "data-menu": (button) => showSidebar(button.ariaExpanded !== "true"),
  "data-keys-switch": () => {
    localStorage.setItem("single-keys", singleKeysAct() ? "off" : "on");
    labelKeysSwitch();
    toast(`One-key shortcuts, such as “e” to edit, are ${singleKeysAct() ? "on" : "off"} in this browser.`);
  },
  "data-theme-switch": () => {
    const root = document.documentElement.dataset;
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.setItem("theme", (root.theme = dark ? "light" : "dark"));
  },
  "data-more": async (button) => {
    try {
      button.closest("li").outerHTML = await (await request(button.dataset.more)).text();
    } catch (error) {
      report(error);
    }
  },
  "data-copy": (button) => {
    const text = button.previousElementSibling;
    // The clipboard is only offered over HTTPS and on localhost.
    if (!navigator.clipboard) return getSelection().selectAllChildren(text);
    navigator.clipboard.writeText(text.textContent).then(() => toast("Copied."), report);
  },
};

/** `within` is what was clicked and all that held it at the time, since its handler may have removed it. */
function closeMenus(within) {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = within.includes(menu);
  if (!within.includes(sidebarButton) && !within.includes(sidebar)) showSidebar(false);
}

/** Close what was opened last, and give the focus back to what opened it. A dialog does both by itself. */
function closeInnermost() {
  if (document.querySelector("dialog[open]")) return;
  const menu = document.querySelector("details.menu[open]");
  if (menu) closeMenu(menu);
  else if (sidebarButton.ariaExpanded === "true") {
    showSidebar(false);
    sidebarButton.focus();
  }
}

// A menu that Tab has left would cover what has the focus now.
document.addEventListener("keyup", (event) => event.key === "Tab" && closeMenus(event.composedPath()));

document.addEventListener("click", (event) => {
  const { target } = event;
  closeMenus(event.composedPath());
  for (const [attribute, act] of Object.entries(clicks)) {
    const button = target.closest(`[${attribute}]`);
    if (button) act(button);
  }
});

document.addEventListener("mousedown", ({ target, clientX, clientY }) => {
  if (!(target instanceof HTMLDialogElement)) return;
  const box = target.getBoundingClientRect();
  if (clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom) target.close();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});
// Submitting a form ends the page. So it waits for the other scripts to send their ticks, and for all forms but one.
const [lastForm, ...otherForms] = tickedEarly("[type=checkbox][data-submit]").map(({ form }) => form);
addEventListener("DOMContentLoaded", async () => {
  for (const form of otherForms) {
    await request(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(report);
  }
  lastForm?.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const modified = event.ctrlKey || event.metaKey;
  if (event.defaultPrevented) return;
  // For picker.js, which may not have its answer yet, or even have loaded.
  if (event.target.matches(".picker input")) event.target.dataset.entered = event.key === "Enter" && !event.isComposing ? "yes" : "";
  if (event.key === "Escape") return closeInnermost();
  const typing = event.target.closest("input, textarea, select, dialog, [contenteditable]");
  const selector = modified
    ? event.key === "k" && "[data-open=quick-open]"
    : !typing && !event.altKey && singleKeysAct() && { c: "[data-open=capture]", e: "[data-key=e]", "/": "nav a[href$='/search']" }[event.key];
  const control = selector && document.querySelector(selector);
  if (control) {
    event.preventDefault();
    control.click();
  }
});

// The account takes this browser's time zone, and follows it on a journey. One that the person chose stays.
async function tellTimeZone() {
  const { zone: stored, user } = document.body.dataset;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const key = `zone:${user}`;
  if (zone === stored) localStorage.setItem(key, zone);
  if (zone === (stored || "UTC") || (stored && stored !== localStorage.getItem(key))) return;
  await request("/account/time-zone", { json: { zone } });
  localStorage.setItem(key, zone);
  if (document.querySelector("[data-daily]")) location.reload();
}

showTimes();
labelKeysSwitch();
// A script that leaves a page may leave a message for the next.
toast(sessionStorage.getItem("toast"));
sessionStorage.removeItem("toast");
// Screen readers announce only what changes after a page has loaded, so its first message is put in again.
const firstMessage = document.querySelector("#toast p");
setTimeout(() => firstMessage?.replaceWith(firstMessage.cloneNode(true)), 500);
// If it fails, the next page tries again.
tellTimeZone().catch(() => {});
