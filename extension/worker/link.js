// The socket to the daemon: handshake, heartbeat, reconnection, and calls in both directions.

import { identity, proof, randomHex, readPairing } from "./pairing.js";
import { delay, messageOf, Refusal, within } from "./util.js";

/**
 * @typedef {"connected" | "offline" | "unpaired" | "refused"} Connection
 *
 * @typedef {object} Hooks
 * @property {Record<string, (args: any) => unknown>} operations What the daemon may call.
 * @property {() => Promise<void>} onConnected
 * @property {() => Promise<void>} onLost
 * @property {(connection: Connection) => void} onStatus
 * @property {(state: unknown) => void} onState
 */

/** Raised when the messages change so that the two ends no longer understand each other. */
const PROTOCOL = 1;
/** The digest of the files that this worker was loaded from, which the daemon stamps into the manifest. */
const BUILD = new URLSearchParams(location.search).get("build");

const HANDSHAKE_MILLIS = 5000;
const FIRST_RETRY_MILLIS = 100;
const LONGEST_RETRY_MILLIS = 2000;
const MISSED_BEATS = 3;
const CLOSE_REFUSED = 4003;

/** @type {{socket: WebSocket, maxBytes: number} | undefined} */
let link;

/** @type {Map<number, {resolve: (result: unknown) => void, reject: (error: Error) => void}>} */
const requests = new Map();
let lastRequest = 0;

/**
 * Connects, and connects again, for as long as the worker lives.
 * @param {Hooks} hooks
 */
export async function stayConnected(hooks) {
  for (let pause = FIRST_RETRY_MILLIS; ; pause = Math.min(2 * pause, LONGEST_RETRY_MILLIS)) {
    const ending = await connect(hooks).catch(() => /** @type {const} */ ("offline"));
    hooks.onStatus(ending);
    if (link) {
      link = undefined;
      for (const { reject } of requests.values()) reject(new Error("the connection to Chaperone was lost"));
      requests.clear();
      await hooks.onLost().catch(console.error);
      pause = FIRST_RETRY_MILLIS;
    }
    await delay(pause);
  }
}

/**
 * One connection, from start to end.
 * @param {Hooks} hooks
 * @returns {Promise<Connection>} How things stand afterwards.
 */
async function connect(hooks) {
  const pairing = await readPairing();
  if (!pairing) return "unpaired";
  const me = await identity();
  // Chrome delays new sockets by seconds after a few have failed, so knock first.
  await fetch(pairing.url.replace(/^ws/, "http"), {
    method: "HEAD",
    mode: "no-cors",
    credentials: "omit",
    signal: AbortSignal.timeout(HANDSHAKE_MILLIS),
  });
  const socket = new WebSocket(pairing.url);
  /** @type {Promise<Connection>} */
  const closed = new Promise((resolve) => {
    socket.onclose = ({ code }) => resolve(code === CLOSE_REFUSED ? "refused" : "offline");
  });
  try {
    const handshake = within(shakeHands(socket, pairing.token, me), HANDSHAKE_MILLIS, "the handshake stalled");
    const welcome = await Promise.race([handshake, closed]);
    if (typeof welcome === "string") return welcome;
    link = { socket, maxBytes: welcome.maxBytes };
    // The old groups are picked before the daemon can open a new one.
    hooks.onConnected();
    hooks.onStatus("connected");
    return await serve(socket, welcome.heartbeatMillis, closed, hooks);
  } finally {
    socket.onmessage = null;
    socket.close();
  }
}

/**
 * @param {WebSocket} socket
 * @param {string} token
 * @param {{id: string, label: string}} me
 * @returns {Promise<{heartbeatMillis: number, maxBytes: number} | "refused">}
 */
async function shakeHands(socket, token, me) {
  /** @returns {Promise<any>} */
  const next = () =>
    new Promise((resolve) => {
      socket.onmessage = ({ data }) => resolve(data);
    }).then(JSON.parse);
  const challenge = await next();
  const nonce = randomHex(16);
  const [mine, expected] = await Promise.all([
    proof(token, "extension", challenge.nonce),
    proof(token, "daemon", nonce),
  ]);
  const { version } = chrome.runtime.getManifest();
  socket.send(JSON.stringify({ ...me, version, build: BUILD, protocol: PROTOCOL, nonce, proof: mine }));
  const welcome = await next();
  return welcome.proof === expected ? welcome : "refused";
}

/**
 * @param {WebSocket} socket
 * @param {number} heartbeatMillis
 * @param {Promise<Connection>} closed
 * @param {Hooks} hooks
 * @returns {Promise<Connection>}
 */
function serve(socket, heartbeatMillis, closed, hooks) {
  let missed = 0;
  socket.onmessage = ({ data }) => {
    missed = 0;
    const message = JSON.parse(data);
    if (message.type === "call") answer(socket, message, hooks);
    else if (message.type === "reply") settle(message);
    else if (message.type === "state") hooks.onState(message.result);
  };
  return new Promise((resolve) => {
    /** @param {Connection} ending */
    const end = (ending) => {
      clearInterval(heartbeat);
      resolve(ending);
    };
    // Text messages keep the worker alive; protocol pings do not. A half-open socket never closes by itself.
    const heartbeat = setInterval(
      () => (++missed > MISSED_BEATS ? end("offline") : send({ type: "ping" })),
      heartbeatMillis,
    );
    closed.then(end);
  });
}

/**
 * @param {WebSocket} socket
 * @param {{id: number, name: string, args: unknown}} call
 * @param {Hooks} hooks
 */
async function answer(socket, { id, name, args }, { operations }) {
  try {
    if (!Object.hasOwn(operations, name)) throw new Refusal("unsupported", `the extension does not know "${name}"`);
    const result = await operations[name](args);
    if (link?.socket === socket && !send({ type: "reply", id, result })) {
      throw new Refusal("too_large", `the reply is over ${link.maxBytes >> 20} MB; ask for less`);
    }
  } catch (error) {
    if (link?.socket === socket) send({ type: "reply", id, error: describe(error) });
  }
}

/** @param {unknown} error */
function describe(error) {
  if (error instanceof Refusal) return { kind: error.kind, message: error.message };
  try {
    // Chrome wraps a CDP error as JSON in the message.
    const { code, message } = JSON.parse(messageOf(error));
    return { code, message };
  } catch {
    return { message: messageOf(error) };
  }
}

/** @param {{id: number, result?: unknown, error?: {message: string}}} reply */
function settle({ id, result, error }) {
  const request = requests.get(id);
  requests.delete(id);
  if (error) request?.reject(new Error(error.message));
  else request?.resolve(result);
}

/**
 * @param {object} message
 * @returns {boolean} False if it is over the daemon's read limit, which would end the connection.
 */
function send(message) {
  if (!link) return true;
  const text = JSON.stringify(message);
  // A UTF-16 unit takes at most three bytes.
  if (text.length * 3 > link.maxBytes && new TextEncoder().encode(text).length > link.maxBytes) return false;
  link.socket.send(text);
  return true;
}

/**
 * @param {{kind: string, group: string, tab: number} & Record<string, unknown>} event
 * @returns {boolean} False if it is too large to send.
 */
export function emit(event) {
  return send({ type: "event", ...event });
}

/**
 * Asks the daemon on behalf of the user.
 * @param {string} name
 * @param {unknown} [args]
 * @returns {Promise<unknown>}
 */
export function request(name, args) {
  return new Promise((resolve, reject) => {
    if (!link) throw new Error("Chaperone is not connected; start it with `chaperone serve`");
    const id = ++lastRequest;
    if (!send({ type: "call", id, name, args })) throw new Error("the request is too large");
    requests.set(id, { resolve, reject });
  });
}

export function isConnected() {
  return link !== undefined;
}
