// The bar above the editor: one stop for Tab, arrows within it, and in view above a phone's keyboard.
const bar = document.getElementById("editor-bar");
const toolbar = bar.querySelector("[role=toolbar]");
const buttons = () => [...toolbar.querySelectorAll("button:not([hidden])")];

function makeStop(chosen) {
  for (const button of toolbar.querySelectorAll("button")) button.tabIndex = button === chosen ? 0 : -1;
}

/** How far down the window the bar reaches. */
export const covered = () => bar.offsetHeight + visualViewport.offsetTop + 8;

/** `run` gets the name of each button that is pressed. Without it, only those that need no editor are shown. */
export function startToolbar(run) {
  for (const button of bar.querySelectorAll("[data-command]")) {
    button.hidden = !run;
    button.addEventListener("click", () => run(button.dataset.command));
  }
  makeStop(buttons()[0]);
}

toolbar.addEventListener("focusin", ({ target }) => makeStop(target));
toolbar.addEventListener("keydown", (event) => {
  const all = buttons();
  const place = all.indexOf(event.target);
  const next = { ArrowRight: (place + 1) % all.length, ArrowLeft: place - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined || event.altKey) return;
  event.preventDefault();
  all.at(next).focus();
});
bar.closest("form").addEventListener("keydown", ({ altKey, key }) => {
  if (altKey && key === "F10") toolbar.querySelector("[tabindex='0']").focus();
});

// The text keeps the focus, and so its selection and a phone's keyboard.
bar.addEventListener("mousedown", (event) => {
  if (event.target.closest("[role=toolbar], [data-command], #show-source")) event.preventDefault();
});

// A phone's keyboard does not shrink the page. It slides the visible part down, away from what sticks to the top.
for (const kind of ["scroll", "resize"]) {
  visualViewport.addEventListener(kind, () => bar.style.setProperty("--slid", `${visualViewport.offsetTop}px`));
}

if (/Mac|iP/.test(navigator.platform)) {
  for (const button of bar.querySelectorAll("[title]")) button.title = button.title.replace("Ctrl", "⌘");
}
