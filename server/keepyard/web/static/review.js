// One key for each answer in the review queue. The keys act on the memory that has the focus, and only press its buttons.
import { singleKeysAct } from "./common.js";

const items = [...document.querySelectorAll(".review")];
const sides = [...document.querySelectorAll(".review section")];
let answered = false;

function act({ key, target, repeat }) {
  const side = target.closest(".review section");
  const item = target.closest(".review");
  if (key === "ArrowDown" || key === "ArrowUp") {
    const next = item ? items[items.indexOf(item) + (key === "ArrowDown" ? 1 : -1)] : items[0];
    next?.querySelector("section").focus();
    return Boolean(next);
  }
  if (key === "ArrowRight" || key === "ArrowLeft") {
    sides[sides.indexOf(side) + (key === "ArrowRight" ? 1 : -1)]?.focus();
    return true;
  }
  if (!/^[kmcf]$/i.test(key) || !item || !singleKeysAct()) return false;
  const shortcut = `[aria-keyshortcuts=${key.toLowerCase()}]`;
  // A key that is held down must not go on to answer for the next memory.
  if (!repeat && !answered) (side?.querySelector(shortcut) ?? item.querySelector(`header ${shortcut}`))?.click();
  return true;
}

// This listens ahead of the app's own keys, since "c" captures a thought on other pages.
document.addEventListener(
  "keydown",
  (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
    if (act(event)) event.preventDefault();
  },
  { capture: true },
);
document.addEventListener("submit", () => (answered = true));
addEventListener("pageshow", () => (answered = false));

const at = Number(new URLSearchParams(location.search).get("at"));
items[Math.min(at, items.length - 1)]?.querySelector("section").focus();
