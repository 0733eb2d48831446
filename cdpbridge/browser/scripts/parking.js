// Runs in the page's own world. It holds a write back while a person decides, so
// that the page can carry on afterwards. A page can get round it, and then meets the Fetch gate.
import {
  AMBIENT,
  adopt,
  awaited,
  cause,
  child,
  clearTimer,
  enter,
  finish,
  follow,
  listen,
  MAX_CHAIN,
  setTimer,
  startRequest,
  track,
  win,
  wrap,
} from "./causes.js";

/** @typedef {import("./causes.js").Cause} Cause */

const stringify = JSON.stringify;
const MAX_REPORTED_BODY = 4 << 20;

/** @type {((message: string) => void) | undefined} */
let report;
let parkedCount = 0;
let reports = Promise.resolve();
/** @type {Map<number, {settle: (send: boolean) => void, timer: number, work: unknown}>} */
const parked = new Map();

/**
 * Asks the daemon whether a request may go. Silence means no.
 * @param {{method: string, url: string, socket?: boolean}} request
 * @param {() => Promise<{type: string, body: string}>} read
 * @param {unknown} work
 * @param {AbortSignal} [signal]
 * @returns {Promise<boolean>}
 */
function park(request, read, work, signal) {
  const id = ++parkedCount;
  return new Promise((settle) => {
    const entry = { settle, timer: 0, work };
    parked.set(id, entry);
    // Even a request that is not waited for has to be judged before the action is over.
    if (awaited(cause())) track(entry);
    const giveUp = () => {
      report = undefined;
      answer(id, "reject");
    };
    signal?.addEventListener("abort", () => answer(id, "reject"));
    const content = read().catch(() => ({ type: "", body: "" }));
    // Chained, so that requests leave in the order in which the page made them.
    reports = reports.then(async () => {
      const message = stringify({ id, ...request, ...(await content) });
      // Two timers, so that a page that was busy still gets to hear the answer.
      entry.timer = setTimer(() => {
        entry.timer = setTimer(giveUp, 5000);
      }, 5000);
      report?.(message);
    });
  });
}

/** @param {number} id @param {"send" | "hold" | "reject"} verdict */
function answer(id, verdict) {
  const entry = parked.get(id);
  if (!entry) return false;
  clearTimer(entry.timer);
  finish(entry);
  if (verdict === "hold") {
    finish(entry.work);
    return true;
  }
  parked.delete(id);
  entry.settle(verdict === "send");
  return true;
}

/** @param {string} method @param {string} url */
const mustPark = (method, url) =>
  report && /^https?:/.test(url) && (!/^(GET|HEAD|OPTIONS)$/.test(method) || cause().action > 0);

/** A body as the gate will see it, less the bytes of files. @param {any} body @param {string | null} type */
async function describeBody(body, type) {
  // Plain text is reported within the same task, before a page that is leaving has left.
  if (body === null || body === undefined) return { type: type ?? "", body: "" };
  if (typeof body === "string")
    return { type: type ?? "text/plain;charset=UTF-8", body: body.slice(0, MAX_REPORTED_BODY) };
  if (body instanceof URLSearchParams)
    return { type: type ?? "application/x-www-form-urlencoded;charset=UTF-8", body: String(body) };
  let shown = body;
  if (body instanceof FormData) {
    shown = new FormData();
    for (const [name, value] of body) shown.append(name, value instanceof File ? new File([], value.name) : value);
  }
  const carrier = new Response(shown);
  const contentType = type ?? carrier.headers.get("content-type") ?? "";
  const bytes = await readBlob.call(carrier);
  return { type: contentType, body: await bytes.slice(0, MAX_REPORTED_BODY).text() };
}
const readBlob = Response.prototype.blob;

wrap(win, "fetch", async (call, self, [input, init]) => {
  const request = new Request(input, init);
  const { method, url } = request;
  let c = child();
  const work = startRequest(method + url, init?.body, c);
  if (mustPark(method, url)) {
    const plain = typeof init?.body === "string" || init?.body instanceof URLSearchParams;
    const read = () =>
      init?.body instanceof FormData
        ? describeBody(init.body, null)
        : describeBody(plain ? init.body : request.clone().body, request.headers.get("content-type"));
    if (!(await park({ method, url }, read, work, request.signal))) {
      finish(work);
      throw request.signal.reason ?? new TypeError("Failed to fetch");
    }
    c = resume(c, work);
  }
  return follow(call.call(self, request), c, work);
});

/** @param {Cause} c @param {object} work */
const resume = (c, work) => (released.has(work) ? adopt(work) : c);
const released = new WeakSet();

/** @type {WeakMap<XMLHttpRequest, {method: string, url: string, async: boolean, type: string | null, stop: AbortController}>} */
const opened = new WeakMap();
const xhr = XMLHttpRequest.prototype;
wrap(xhr, "open", (call, self, args) => {
  opened.get(self)?.stop.abort();
  call.apply(self, args);
  opened.set(self, {
    method: String(args[0]).toUpperCase(),
    url: new URL(args[1], document.baseURI).href,
    async: args.length < 3 || Boolean(args[2]),
    type: null,
    stop: new AbortController(),
  });
});
wrap(xhr, "setRequestHeader", (call, self, args) => {
  const state = opened.get(self);
  if (state && /^content-type$/i.test(args[0])) state.type = String(args[1]);
  return call.apply(self, args);
});
wrap(xhr, "abort", (call, self, args) => {
  opened.get(self)?.stop.abort();
  return call.apply(self, args);
});
/** @type {WeakMap<object, Cause>} */
const replyCauses = new WeakMap();
// Listening from the constructor puts these ahead of the page's own handlers.
win.XMLHttpRequest = new Proxy(XMLHttpRequest, {
  construct(target, args, newTarget) {
    const request = Reflect.construct(target, args, newTarget);
    for (const type of ["readystatechange", "load", "error", "loadend"]) {
      listen.call(request, type, () => request.readyState > 1 && enter(replyCauses.get(request) ?? AMBIENT));
    }
    return request;
  },
});
wrap(xhr, "send", (call, self, args) => {
  const state = opened.get(self);
  if (!state?.async) return call.apply(self, args);
  const { method, url, stop } = state;
  const c = child();
  const work = startRequest(method + url, args[0], c);
  replyCauses.set(self, c);
  listen.call(self, "loadend", () => finish(work), { once: true });
  if (!mustPark(method, url)) return call.apply(self, args);
  const body = /^(GET|HEAD)$/.test(method) ? null : args[0];
  park({ method, url }, () => describeBody(body, state.type), work, stop.signal).then((send) => {
    if (send) {
      replyCauses.set(self, resume(c, work));
      call.apply(self, args);
    } else {
      for (const type of [stop.signal.aborted ? "abort" : "error", "loadend"])
        self.dispatchEvent(new ProgressEvent(type));
    }
  });
});

wrap(WebSocket.prototype, "send", (call, self, args) => {
  const c = cause();
  if (!report || c.action <= 0 || c.depth > MAX_CHAIN || self.readyState !== WebSocket.OPEN)
    return call.apply(self, args);
  const work = {};
  track(work);
  park({ method: "SEND", url: self.url, socket: true }, () => describeBody(args[0], ""), work).then((send) => {
    if (send) call.apply(self, args);
    // A socket has no reply to wait for, so allow a moment for one.
    setTimer(() => finish(work), send ? 50 : 0);
  });
});
// What a server pushes is the page's own business, and so is the page's answer to it.
for (const name of ["WebSocket", "EventSource"]) {
  win[name] = new Proxy(win[name], {
    construct(target, args, newTarget) {
      const source = Reflect.construct(target, args, newTarget);
      for (const type of ["open", "message"]) listen.call(source, type, () => enter(AMBIENT));
      return source;
    },
  });
}

export const parking = {
  /** @param {{id: number, verdict: "send" | "hold" | "reject", released?: boolean}} message */
  answer({ id, verdict, released: byPerson }) {
    const entry = parked.get(id);
    if (entry && byPerson) released.add(/** @type {object} */ (entry.work));
    return answer(id, verdict);
  },
  /** @param {{id: number}} message */
  isParked: ({ id }) => parked.has(id),
  /** @param {((message: string) => void) | undefined} to */
  connect(to) {
    report = to;
  },
  /** Gives the page back to its person: nothing parked is sent, and nothing more is parked. */
  standDown() {
    report = undefined;
    for (const id of [...parked.keys()]) answer(id, "reject");
  },
};
