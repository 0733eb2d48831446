// Ticks a whole review at once, and counts the ticks.

export function countTicks() {
  const form = document.getElementById("review");
  const all = document.getElementById("tick-all");
  const counter = document.getElementById("ticked");
  if (!(form instanceof HTMLFormElement && all instanceof HTMLInputElement && counter)) return;
  const boxes = [...form.querySelectorAll("input")].filter((input) => input.name === "rows");

  const count = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    all.checked = ticked === boxes.length;
    all.indeterminate = ticked > 0 && !all.checked;
    counter.textContent = `${ticked} of ${boxes.length} ticked`;
  };
  form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    count();
  });
  // Enter on a tick box would press the form's first button.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
  });
  // The server reads no more than 1,000 parts of a form.
  form.addEventListener("formdata", ({ formData }) => formData.set("rows", formData.getAll("rows").join(" ")));
  count();
}
