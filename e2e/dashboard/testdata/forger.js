// A page's tries at adding steps of its own to a recording. Each key that the person presses sets them off again.
addEventListener("keyup", () => {
  const trap = document.getElementById("trap");
  for (const type of ["pointerdown", "pointerup", "click"])
    trap.dispatchEvent(new PointerEvent(type, { bubbles: true, composed: true }));
  trap.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  document.getElementById("trap-label").click();
  const before = document.activeElement;
  document.getElementById("trap-field").focus();
  document.execCommand("insertText", false, "forged");
  before.focus();
  globalThis.__chaperoneRecord?.(JSON.stringify({ do: "click", element: { about: { role: "button", name: "Trap" } } }));
  document.body.dataset.forged = document.getElementById("trap-field").value;
});
