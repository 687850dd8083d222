// Files that are chosen, pasted or dropped go into the vault, and a link to each goes where the cursor was.
import { element, request, toast, vault } from "./common.js";

const picker = document.getElementById("attach-files");
const problems = document.getElementById("attach-problems");
let uploading = 0;

async function upload(file, name) {
  // The server would stop reading it midway, and a browser reports that only as a broken connection.
  if (file.size > Number(picker.dataset.limit)) throw new Error(`It is larger than the limit of ${picker.dataset.limitText}.`);
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("It cannot be read. If it is a folder, attach the files in it.");
  });
  const reply = await request(`${vault}/paste?${new URLSearchParams({ name })}`, { method: "POST", body: file });
  return (await reply.json()).link;
}

/** A browser calls every screenshot image.png. */
function pastedName({ name, type }) {
  if (!type.startsWith("image/") || !/^(image\.\w+|[^.]*)$/.test(name)) return name;
  return `Pasted image ${new Date().toLocaleString("sv").replace(/\D/g, "")}.${type.slice(6).replace("+xml", "")}`;
}

/** `editor` gives the current editor, or null while the file is not a note. */
export function startAttaching(form, editor) {
  async function attach(files, { point, nameOf = ({ name }) => name } = {}) {
    const fill = editor().hold(`Attaching ${files.length > 1 ? `${files.length} files` : nameOf(files[0])}…`, point);
    const links = [];
    problems.replaceChildren();
    uploading++;
    for (const file of files) {
      try {
        links.push(await upload(file, nameOf(file)));
      } catch ({ message }) {
        problems.append(element("p", { className: "notice error", role: "alert" }, `“${file.name}” was not attached. ${message}`));
      }
    }
    uploading--;
    fill(links.join(" "));
    if (links.length) toast(links.length > 1 ? `Attached ${links.length} files.` : "Attached.");
  }

  document.getElementById("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    if (picker.files.length) attach([...picker.files]);
    picker.value = "";
    editor().focus();
  });
  problems.addEventListener("click", () => problems.replaceChildren());

  function take(event) {
    const { files, types } = event.clipboardData ?? event.dataTransfer;
    // Word processors and spreadsheets copy a picture of the text along with the text.
    if (!files.length || !editor() || (types.includes("text/html") && types.includes("text/plain") && event.clipboardData)) return;
    event.preventDefault();
    event.stopPropagation();
    attach([...files], event.clipboardData ? { nameOf: pastedName } : { point: { x: event.clientX, y: event.clientY } });
  }
  form.querySelector(".source").addEventListener("paste", take, { capture: true });
  form.addEventListener("drop", take, { capture: true });
  form.addEventListener("dragover", (event) => {
    if (editor() && event.dataTransfer.types.includes("Files")) event.preventDefault();
  });

  form.addEventListener("submit", (event) => {
    if (!uploading) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    toast("A file is still being attached. Save when it is done.");
  });
}
