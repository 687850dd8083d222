// A field in a dialog, with a list that follows what is typed. The switcher and "Move to…" are each one.
import { element, icon, latest } from "./common.js";

/** `find(text, signal)` gives choices, each with a `label`, `icon`, `detail` and perhaps `href`. `pick` gets one. */
export function picker(dialog, find, pick) {
  const input = dialog.querySelector("[role=combobox]");
  const list = dialog.querySelector("[role=listbox]");
  let answered = null;

  function select(place) {
    [...list.children].forEach((option, each) => option.setAttribute("aria-selected", each === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function option(choice, place) {
    const parts = [icon(choice.icon), element("span", {}, choice.label), element("small", {}, choice.detail ?? "")];
    const made = element("a", { id: `${list.id}-${place}`, role: "option", tabIndex: -1 }, ...parts);
    if (choice.href) made.href = choice.href;
    made.addEventListener("click", (event) => {
      dialog.close();
      pick(choice, event);
    });
    return made;
  }

  const suggest = latest(async (signal) => {
    const text = input.value;
    const choices = await find(text, signal);
    if (!dialog.open) return;
    list.replaceChildren(...choices.map(option));
    input.ariaExpanded = list.children.length > 0;
    list.hidden = !list.children.length;
    select(0);
    answered = text;
    // Enter may come before the answer does, or even before this script.
    if (input.dataset.entered) list.firstChild?.click();
  }, 40);

  input.addEventListener("input", suggest);
  input.addEventListener("focus", suggest);
  input.addEventListener("keydown", (event) => {
    const all = [...list.children];
    const place = all.findIndex((each) => each.ariaSelected === "true");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Escape") dialog.close();
    else if (step && all.length) select((place + step + all.length) % all.length);
    else if (event.key === "Enter" && answered === input.value) all[place]?.click();
    else return;
    event.preventDefault();
  });
  // Not the `close` event, which waits its turn: quick keys would open the dialog again first, and add to the old text.
  new MutationObserver(() => {
    if (dialog.open) return;
    input.value = input.dataset.entered = "";
    answered = null;
    list.replaceChildren();
  }).observe(dialog, { attributeFilter: ["open"] });
  suggest();
}
