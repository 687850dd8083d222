// Saves a tick in the reading view. Each names the version that is on the page, and the server finds the item from there.
import { request, tickedEarly, toast, vault } from "./common.js";

const turns = new WeakMap();
const successors = new Map();

// The page's other forms, such as Delete, name the note's hash, which a tick of our own must not make stale.
function follow({ was, hash }) {
  if (was !== hash) successors.set(was, hash);
  const fields = [...document.querySelectorAll("main input[name=hash]")];
  // Replies may come out of order. A step is taken only once, since unticking leads back to an earlier hash.
  for (let old; successors.has((old = fields[0]?.value)); successors.delete(old)) {
    for (const field of fields) if (field.value === old) field.value = successors.get(old);
  }
}

async function save(box, tick) {
  try {
    follow(await (await request(`${vault}/tick`, { json: tick, keepalive: true })).json());
    box.toggleAttribute("checked", tick.checked);
  } catch (error) {
    box.checked = box.defaultChecked;
    toast(error.message);
  }
}

function changed(box) {
  const { path, hash, commit } = box.closest("[data-commit]").dataset;
  const tick = { path, hash, commit, offset: Number(box.dataset.offset), checked: box.checked };
  // Only the clicks on one box need to arrive in order.
  const before = turns.get(box);
  turns.set(box, before ? before.then(() => save(box, tick)) : save(box, tick));
}

document.addEventListener("change", ({ target }) => target.matches("[data-offset]") && changed(target));
tickedEarly("[data-offset]").forEach(changed);
