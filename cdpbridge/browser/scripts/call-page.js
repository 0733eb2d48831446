/** @param {{name: string, args: unknown}} call */
export async function callPage({ name, args }) {
  return { value: await /** @type {any} */ (globalThis).__chaperonePage?.[name](args) };
}
