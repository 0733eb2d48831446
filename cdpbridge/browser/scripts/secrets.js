// Tells the daemon what the secret fields hold, ahead of any request that may carry it.
import { isDeclaredSecret, watchedFields, watchField } from "./dom.js";

const MAX_SECRETS = 100;

/** The last value of each field, which outlives a script's clearing or removing it. @type {Map<HTMLInputElement, string>} */
const secretValues = new Map();
let reportedSecrets = "[]";

function reportSecrets() {
  for (const field of document.getElementsByTagName("input")) if (isDeclaredSecret(field)) watchField(field);
  for (const field of watchedFields) {
    if (field.value) secretValues.set(field, field.value);
    if (!field.isConnected) watchedFields.delete(field);
  }
  const fields = [...secretValues].map(([{ name, id }, value]) => ({ name: name || id, value: value.slice(0, 4096) }));
  const text = JSON.stringify(fields.slice(-MAX_SECRETS));
  if (text !== reportedSecrets) /** @type {any} */ (globalThis).__chaperoneSecrets?.(text);
  reportedSecrets = text;
}

/** @param {Event} event */
function secretEdited(event) {
  const field = /** @type {HTMLInputElement} */ (event.composedPath()[0]);
  if (field instanceof HTMLInputElement && isDeclaredSecret(field)) watchField(field);
  if (!watchedFields.has(field)) return;
  if (event.isTrusted) secretValues.delete(field);
  reportSecrets();
}

export function watchSecrets() {
  for (const type of ["input", "change"]) addEventListener(type, secretEdited, true);
  for (const type of ["DOMContentLoaded", "click", "submit", "formdata", "chaperone-sending"])
    addEventListener(type, reportSecrets, true);
  // "Show password" may come before anything here has seen the field.
  new MutationObserver((records) => {
    for (const { target, oldValue } of records) {
      if (oldValue?.toLowerCase() === "password" && target instanceof HTMLInputElement) watchField(target);
    }
  }).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
  reportSecrets();
}
