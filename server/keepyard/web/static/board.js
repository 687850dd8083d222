// Dragging a card to another column, or Shift with an arrow key, does what its menu does.
let dragged = null;

const move = (card, column) => card.querySelector(`button[name=status][value=${column.dataset.status}]`)?.click();
const columnUnder = ({ target }) => {
  const column = target.closest?.("[data-status]");
  return dragged && !column?.contains(dragged) ? column : null;
};
const mark = (over) => {
  for (const column of document.querySelectorAll("[data-status]")) column.classList.toggle("over", column === over);
};

document.addEventListener("dragstart", ({ target }) => (dragged = target.closest?.(".board [draggable=true]")));
document.addEventListener("dragend", () => mark((dragged = null)));

document.addEventListener("dragover", (event) => {
  const column = columnUnder(event);
  mark(column);
  if (column) event.preventDefault();
});

document.addEventListener("drop", (event) => {
  const column = columnUnder(event);
  if (!column) return;
  event.preventDefault();
  move(dragged, column);
});

document.addEventListener("keydown", (event) => {
  const card = event.shiftKey && event.target.closest(".board .card");
  const side = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  const column = card && side && card.closest("[data-status]")[side];
  if (!column) return;
  event.preventDefault();
  move(card, column);
});
