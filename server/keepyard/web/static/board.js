// Dragging a card to another column does what its status menu does.
let dragged = null;

document.addEventListener("dragstart", ({ target }) => (dragged = target.closest?.(".board form")));
document.addEventListener("dragend", () => (dragged = null));

for (const column of document.querySelectorAll("[data-status]")) {
  column.addEventListener("dragover", (event) => {
    if (!dragged || column.contains(dragged)) return;
    event.preventDefault();
    column.classList.add("over");
  });
  column.addEventListener("dragleave", () => column.classList.remove("over"));
  column.addEventListener("drop", (event) => {
    if (!dragged) return;
    event.preventDefault();
    dragged.elements.status.value = column.dataset.status;
    dragged.requestSubmit();
  });
}
