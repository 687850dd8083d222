// In the editor: who else has the note open, and whether it has changed since. It never touches the text.
import { escapePath, request, toast, vault } from "./common.js";
import { follow } from "./live.js";

const box = document.getElementById("presence");
const { path, hash, commit } = document.getElementById("editing").elements;

async function refresh() {
  const base = new URLSearchParams({ hash: hash.value, commit: commit.value });
  const response = await request(`${vault}/presence/${escapePath(path.value)}?${base}`);
  const state = new DOMParser().parseFromString(await response.text(), "text/html").body.firstElementChild;
  const [before, now] = [box, state].map((each) => each.querySelector(".notice")?.textContent.trim());
  // A screen reader would read it out again.
  if (state.innerHTML !== box.innerHTML) box.innerHTML = state.innerHTML;
  // Far down a long note, the box is out of sight.
  if (now && now !== before && box.getBoundingClientRect().top < 0) toast(now);
  // If the note has moved, a reload and the tree should find it.
  const address = `${vault}/edit/${escapePath(state.dataset.path)}`;
  if (decodeURIComponent(address) !== decodeURIComponent(location.pathname)) {
    history.replaceState(history.state, "", address);
    document.querySelector("[data-tree]").dataset.current = state.dataset.path;
  }
  return { versions: JSON.parse(state.dataset.seen), path: state.dataset.path };
}

follow(["note", "presence"], refresh, { path: path.value, editing: true });
document.addEventListener("live-ended", () => box.replaceChildren());
