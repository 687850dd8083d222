// Uploads dropped files, and fetches a document's text a part at a time.
import { element, escapePath, request, vault } from "./common.js";

const zone = document.querySelector(".drop-zone");

async function send(file) {
  const line = element("p", { className: "notice" }, `Reading ${file.name}…`);
  document.getElementById("uploads").append(line);
  const target = `${zone.dataset.target || location.pathname}?name=${encodeURIComponent(file.name)}`;
  try {
    const { id } = await (await request(target, { method: "POST", body: file })).json();
    const name = zone.dataset.target ? element("a", { href: `${zone.dataset.target}/${id}` }, file.name) : file.name;
    line.replaceChildren(name, " is uploaded.");
    return id;
  } catch (error) {
    line.classList.add("warn");
    line.replaceChildren(`${file.name}: ${error.message} `);
    if (zone.dataset.store && error.body?.code === 400) line.append(storeButton(file, line));
  }
}

/** A file that cannot be read, such as a scan, may still be worth keeping. */
function storeButton(file, line) {
  async function store() {
    try {
      const target = `${zone.dataset.store}?name=${encodeURIComponent(file.name)}`;
      const { path } = await (await request(target, { method: "POST", body: file })).json();
      location.assign(`${vault}/files/${escapePath(path)}`);
    } catch (error) {
      line.replaceChildren(`${file.name}: ${error.message}`);
    }
  }
  return element("button", { type: "button", className: "small", onclick: store }, "Save to the vault anyway");
}

async function take(files) {
  const ids = [];
  for (const file of zone.dataset.target ? files : files.slice(0, 1)) ids.push(await send(file));
  if (!zone.dataset.target) zone.hidden = Boolean(ids[0]);
  else if (ids.length && ids.every(Boolean)) location.assign(zone.dataset.target + (ids.length > 1 ? "" : `/${ids[0]}`));
}

if (zone) {
  const input = zone.querySelector("input");
  input.addEventListener("change", () => take([...input.files]).finally(() => (input.value = "")));
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop" && !zone.hidden) take([...event.dataTransfer.files]);
    });
  }
}

async function showText(place, url) {
  const part = element("div", {}, element("p", { className: "byline" }, "Reading…"));
  place.append(part);
  try {
    part.innerHTML = await (await request(url)).text();
  } catch (error) {
    part.replaceChildren(element("p", { className: "notice warn" }, error.message));
  }
  part.querySelector("[data-more]")?.addEventListener("click", ({ target }) => {
    target.remove();
    showText(place, target.dataset.more);
  });
}

for (const place of document.querySelectorAll("[data-text]")) {
  // A citation of a PDF ends in #page=N, which a rendered note spells as it would a heading.
  const page = location.hash.match(/^#(?:\w+-)?page(?:=|%3D|-)?(\d+)$/i)?.[1];
  if (page) place.append(element("p", {}, element("a", { href: location.pathname }, "Show the whole document")));
  showText(place, place.dataset.text + (page ? `&page=${page}` : ""));
}
