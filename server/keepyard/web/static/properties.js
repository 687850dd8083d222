// The open form of a property: its control follows the type that is chosen, and Escape leaves it.
function showControl({ form, value: kind }, text) {
  form.querySelector(".control").replaceChildren(form.querySelector(`template[data-kind="${kind}"]`).content.cloneNode(true));
  if (kind !== "checkbox") form.elements.value.value = text;
}

const typed = ({ elements: { value } }) => (value.type === "checkbox" ? "" : value.value);

document.addEventListener("change", ({ target }) => {
  if (target.matches(".property-sheet [name=kind]")) showControl(target, typed(target.form));
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") target.closest(".property-sheet form")?.querySelector("[data-cancel]")?.click();
});

// A refused form comes back with the type that had been chosen.
const chosen = document.querySelector(".property-sheet [name=kind]");
if (chosen && chosen.value !== "text") showControl(chosen, typed(chosen.form));
