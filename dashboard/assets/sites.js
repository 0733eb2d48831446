// Offers the sites that a task's text names. None is allowed until the owner presses it.

import { post } from "./forms.js";

export function proposeSites() {
  const form = document.getElementById("new-task");
  const offers = document.getElementById("proposed");
  const allow = form?.querySelector("[name=allow]");
  if (!(form instanceof HTMLFormElement && allow instanceof HTMLInputElement && offers)) return;
  const listed = () => allow.value.split(/[\s,]+/).filter(Boolean);
  let latest = 0;

  /** @param {string} site */
  const offer = (site) => {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: `Allow ${site}` });
    button.onclick = () => {
      allow.value = [...listed(), site].join(", ");
      allow.focus();
      button.remove();
    };
    return button;
  };

  form.addEventListener("input", async () => {
    const values = new FormData(form);
    const turn = ++latest;
    const text = `${values.get("task")} ${values.get("url")}`;
    const reply = await post("/new/sites", new URLSearchParams({ text })).catch(() => undefined);
    if (turn !== latest) return;
    const buttons = (reply?.sites ?? []).filter((site) => !listed().includes(site)).map(offer);
    if (buttons.map((button) => button.textContent).join("") !== offers.textContent) offers.replaceChildren(...buttons);
  });
}
