// Who this browser is, where its daemon listens, and how the two prove that they hold the token.

/** @typedef {{url: string, token: string}} Pairing */

/**
 * Read afresh for each connection, since the daemon's port and token may change.
 * @returns {Promise<Pairing | undefined>}
 */
export async function readPairing() {
  try {
    return await (await fetch(chrome.runtime.getURL("pairing.json"), { cache: "no-store" })).json();
  } catch {
    return undefined;
  }
}

/** @returns {Promise<{id: string, label: string}>} This profile's identity, the same at every start. */
export async function identity() {
  /** @type {{id?: string, label?: string}} */
  const stored = await chrome.storage.local.get(["id", "label"]);
  const id = stored.id ?? randomHex(8);
  const label = stored.label ?? `${brand()} ${id.slice(0, 4)}`;
  if (!stored.id) await chrome.storage.local.set({ id, label });
  return { id, label };
}

function brand() {
  /** @type {{brand: string}[]} */
  const brands = Reflect.get(navigator, "userAgentData")?.brands ?? [];
  return brands.find(({ brand }) => !/Chromium|Not.A.Brand/i.test(brand))?.brand ?? "Chromium";
}

/** @param {Uint8Array} bytes */
function hex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {number} bytes */
export function randomHex(bytes) {
  return hex(crypto.getRandomValues(new Uint8Array(bytes)));
}

/**
 * The token itself never travels, so a program that takes the daemon's port learns nothing and
 * cannot pose as the daemon.
 * @param {string} token
 * @param {"extension" | "daemon"} role
 * @param {string} nonce
 */
export async function proof(token, role, nonce) {
  const utf8 = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", utf8.encode(token), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  return hex(new Uint8Array(await crypto.subtle.sign("HMAC", key, utf8.encode(`${role} ${nonce}`))));
}
