/** @param {unknown[]} args */
export function callWorld(...args) {
  return /** @type {any} */ (globalThis).chaperone(...args);
}
