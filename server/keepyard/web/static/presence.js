// In the editor: who else has the note open, and whether it has changed since. It never touches the text.
import { escapePath, request, showTimes, vault } from "./common.js";
import { follow } from "./live.js";

const box = document.getElementById("presence");
const { path, hash, commit } = document.getElementById("editing").elements;
let shown;

async function refresh() {
  const base = new URLSearchParams({ hash: hash.value, commit: commit.value });
  const response = await request(`${vault}/presence/${escapePath(path.value)}?${base}`);
  const state = new DOMParser().parseFromString(await response.text(), "text/html").body.firstElementChild;
  // A screen reader would read it out again.
  if (state.innerHTML !== shown) box.innerHTML = shown = state.innerHTML;
  showTimes(box);
  return { versions: JSON.parse(state.dataset.seen), path: state.dataset.path };
}

follow(["note", "presence"], refresh, { path: path.value, editing: true });
document.addEventListener("live-ended", () => box.replaceChildren());
