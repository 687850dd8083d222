// Behaviour that every page has, declared in the markup by data attributes.
import { report, request, showTimes, toast } from "./common.js";

const clicks = {
  "data-open": (button) => {
    document.getElementById(button.dataset.open).showModal();
    if (button.dataset.open === "quick-open") import("./switcher.js").catch(report);
  },
  "data-close": (button) => button.closest("dialog").close(),
  "data-back": () => history.back(),
  "data-menu": (button) => button.setAttribute("aria-expanded", document.body.classList.toggle("menu-open")),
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
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!within.length && menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = within.includes(menu);
  }
  const button = document.querySelector("[data-menu]");
  if (!within.includes(button) && !within.includes(document.getElementById("sidebar"))) {
    document.body.classList.remove("menu-open");
    button.setAttribute("aria-expanded", "false");
  }
}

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

document.addEventListener("keydown", (event) => {
  const modified = event.ctrlKey || event.metaKey;
  if (event.defaultPrevented) return;
  // For picker.js, which may not have its answer yet, or even have loaded.
  if (event.target.matches(".picker input")) event.target.dataset.entered = event.key === "Enter" && !event.isComposing ? "yes" : "";
  if (event.key === "Escape") return closeMenus([]);
  const typing = event.target.closest("input, textarea, select, dialog, [contenteditable]");
  const selector = modified
    ? event.key === "k" && "[data-open=quick-open]"
    : !typing && !event.altKey && { c: "[data-open=capture]", e: "[data-key=e]", "/": "nav a[href$='/search']" }[event.key];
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
// A script that leaves a page may leave a message for the next.
toast(sessionStorage.getItem("toast"));
sessionStorage.removeItem("toast");
// If it fails, the next page tries again.
tellTimeZone().catch(() => {});
