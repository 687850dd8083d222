// A new note is given a name in a folder, and the form works out its path as the server will.
const form = document.getElementById("editing");
const { path, folder, hash } = form.elements;
// The page for a new note can take up the draft of a note that has been moved. That has a hash, and a whole path.
const isNew = () => folder && !hash.value;
const meantEnding = new RegExp(form.dataset.meantEnding, "i");

export const place = {
  get path() {
    if (!isNew()) return path.value;
    const name = path.value.trim();
    const typed = folder.value ? `${folder.value}/${name}` : name;
    return !name || meantEnding.test(typed) ? typed : `${typed}.md`;
  },

  set path(value) {
    if (!isNew()) return void (path.value = value);
    const stem = value.replace(/\.md$/, "");
    const parts = (meantEnding.test(stem) ? value : stem).split("/");
    path.value = parts.pop();
    folder.value = parts.join("/");
    document.getElementById("folder-name").textContent = folder.value ? ` / ${parts.join(" / ")}` : "";
  },

  get isNote() {
    return /\.md$/i.test(this.path) || !path.value.trim();
  },
};
