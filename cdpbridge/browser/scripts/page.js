// Runs in the page's own world. It parks writes while a person decides, tells
// what an action caused from what the page does anyway, and points out click
// listeners. A page can tamper with all of it, so nothing here is a boundary:
// the Fetch gate and the extension's rules are.
(() => {
  /** @type {any} */
  const win = window;
  const binding = win.__chaperoneReport;
  delete win.__chaperoneReport;
  if (win.__chaperonePage) {
    win.__chaperonePage.connect(binding);
    return;
  }
  const setTimer = window.setTimeout.bind(window);
  const clearTimer = window.clearTimeout.bind(window);
  const nextFrame = window.requestAnimationFrame.bind(window);
  const listen = EventTarget.prototype.addEventListener;
  const stringify = JSON.stringify;
  const MAX_CHAIN = 4;
  const LONGEST_ANIMATION = 1000;
  const MAX_REPORTED_BODY = 4 << 20;

  /**
   * Why code is running: the action it descends from (0 for none), and through how many timers and requests.
   * @typedef {{action: number, depth: number}} Cause
   */
  /** @type {Cause} */
  const AMBIENT = { action: 0, depth: 0 };
  /** @type {Cause} */
  let latest = AMBIENT;
  /** @type {Cause | null} */
  let running = null;
  let entries = 0;
  // The number that a document's start-up goes by. It is waited for, but is not input.
  const LOADING = -1;
  let longestTimer = 0;
  let begunAt = 0;
  let changedAt = 0;
  let animatedAt = 0;
  let changed = false;
  let downloading = false;
  /** @type {Set<unknown>} */
  const pending = new Set();
  /** @type {Set<string>} */
  const requested = new Set();
  /** @type {Set<Animation>} */
  let earlierAnimations = new Set();
  let wake = () => {};

  const cause = () => running ?? latest;
  /** @param {Cause} c */
  const awaited = (c) => c.action !== 0 && c.action === latest.action && c.depth <= MAX_CHAIN;
  const child = () => ({ action: cause().action, depth: cause().depth + 1 });
  /** @param {unknown} work */
  const finish = (work) => pending.delete(work) && wake();

  /** Keeps a cause current for this task's promise continuations. @param {Cause} c */
  function enter(c) {
    running = c;
    const entry = ++entries;
    let hops = 12;
    const leave = () => {
      if (entry !== entries) return;
      if (hops-- > 0) queueMicrotask(leave);
      else running = null;
    };
    queueMicrotask(leave);
  }

  /** Replaces a method, keeping its name and native look. @param {any} owner @param {string} name @param {(call: Function, self: any, args: any[]) => any} apply */
  function wrap(owner, name, apply) {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
  }

  /** @param {string} set @param {string} clear @param {string} kind */
  function followTimers(set, clear, kind) {
    wrap(win, set, (call, self, [callback, ...rest]) => {
      if (typeof callback !== "function") return call.call(self, callback, ...rest);
      let c = child();
      /** @this {unknown} @param {unknown[]} args */
      function fire(...args) {
        enter(c);
        // An interval's later ticks are the page's own rhythm.
        c = { action: c.action, depth: c.depth + MAX_CHAIN };
        finish(kind + id);
        return callback.apply(this, args);
      }
      const id = call.call(self, fire, ...rest);
      const delay = Number(rest[0]) || 0;
      if (awaited(c) && delay <= (set === "setInterval" ? longestTimer / 4 : longestTimer)) pending.add(kind + id);
      // An eased animation changes nothing in its first ticks.
      if (awaited(c) && set === "setInterval" && delay <= 50) animatedAt = performance.now() + 60;
      return id;
    });
    wrap(win, clear, (call, self, args) => {
      finish(kind + args[0]);
      return call.apply(self, args);
    });
  }
  followTimers("setTimeout", "clearTimeout", "timer");
  followTimers("setInterval", "clearInterval", "timer");
  followTimers("requestAnimationFrame", "cancelAnimationFrame", "frame");

  /** Waits for a promise as part of its cause. @template T @param {Promise<T>} promise @param {Cause} c @param {unknown} work */
  function follow(promise, c, work) {
    return promise.finally(() => {
      enter(c);
      finish(work);
    });
  }
  for (const name of ["json", "text", "blob", "arrayBuffer", "formData"]) {
    wrap(Response.prototype, name, (call, self, args) => {
      const work = {};
      if (awaited(cause())) pending.add(work);
      return follow(call.apply(self, args), cause(), work);
    });
  }

  /** Starts waiting for a request, unless it repeats one: that is polling. @param {string} method @param {string} url @param {Cause} c */
  function startRequest(method, url, c) {
    const work = {};
    const key = `${method} ${url.replace(/\d{9,}|0\.\d{6,}/g, "")}`;
    if (awaited(c) && !requested.has(key)) pending.add(work);
    if (awaited(c)) requested.add(key);
    return work;
  }

  const observer = new MutationObserver((records) => {
    const now = performance.now();
    // An animation by script is a long chain of timers. It is awaited as long as a CSS one would be.
    const restyled = cause().action === latest.action && records.some((record) => record.attributeName === "style");
    if (restyled && cause().depth > 0 && now - begunAt < LONGEST_ANIMATION) animatedAt = now + 40;
    if (!awaited(cause())) return;
    changed = true;
    changedAt = now;
  });

  // Chrome tells the debugger of a download only some time after the page has asked for it.
  win.navigation?.addEventListener("navigate", (/** @type {any} */ event) => {
    downloading ||= event.downloadRequest !== null;
  });

  /** @type {((message: string) => void) | undefined} */
  let report = binding;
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
    const work = startRequest(method, url, c);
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

  /** A request that a person released belongs to the action now under way. @param {Cause} c @param {object} work */
  function resume(c, work) {
    if (!released.has(work)) return c;
    pending.add(work);
    return { action: latest.action, depth: 1 };
  }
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
    const work = startRequest(method, url, c);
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
    pending.add(work);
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

  /** @type {Map<Element, string>} */
  const hints = new Map();
  /** @param {unknown} element @param {string} hint */
  const note = (element, hint) => element instanceof Element && hints.size < 50000 && hints.set(element, hint);
  wrap(EventTarget.prototype, "addEventListener", (call, self, args) => {
    if (/^(click|dblclick|mousedown|mouseup|pointerdown|pointerup)$/.test(args[0])) note(self, "chaperone-listens");
    return call.apply(self, args);
  });
  for (const name of ["onclick", "ondblclick", "onmousedown"]) {
    const property = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(HTMLElement.prototype, name));
    wrap(property, "set", (call, self, args) => {
      if (args[0]) note(self, "chaperone-listens");
      return call.apply(self, args);
    });
    Object.defineProperty(HTMLElement.prototype, name, property);
  }
  wrap(Element.prototype, "attachShadow", (call, self, args) => {
    if (args[0]?.mode === "closed") note(self, "chaperone-hosts");
    return call.apply(self, args);
  });
  // Events are the only way to hand an element to the isolated world.
  const giveHints = () => {
    for (const [element, hint] of hints) {
      if (element.isConnected && !element.dispatchEvent(new Event(hint, { composed: true, cancelable: true })))
        hints.delete(element);
    }
  };
  listen.call(window, "chaperone-ask", giveHints);

  /** @param {number} ms */
  const pause = (ms) =>
    new Promise((resolve) => {
      const timer = setTimer(resolve, ms);
      wake = () => {
        clearTimer(timer);
        setTimer(resolve);
      };
    });
  const animating = () =>
    performance.now() - animatedAt < 60 ||
    document.getAnimations().some((animation) => {
      const end = Number(animation.effect?.getComputedTiming().endTime);
      // A fade decides what can be seen; a hover colour does not.
      const cosmetic =
        animation instanceof CSSTransition &&
        /color|shadow|background|border|outline|fill|decoration/.test(animation.transitionProperty);
      return (
        animation.playState === "running" && end <= LONGEST_ANIMATION && !cosmetic && !earlierAnimations.has(animation)
      );
    });

  const api = {
    /** @param {{id: number, verdict: "send" | "hold" | "reject", released?: boolean}} message */
    answer({ id, verdict, released: byPerson }) {
      const entry = parked.get(id);
      if (entry && byPerson) released.add(/** @type {object} */ (entry.work));
      return answer(id, verdict);
    },
    /** @param {{id: number}} message */
    isParked: ({ id }) => parked.has(id),
    /** @param {{timers: number}} limits */
    begin({ timers }) {
      latest = { action: Math.max(latest.action, 0) + 1, depth: 0 };
      longestTimer = timers;
      changed = false;
      begunAt = changedAt = performance.now();
      downloading = false;
      pending.clear();
      requested.clear();
      earlierAnimations = new Set(document.getAnimations());
      observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    },
    /** Resolves once what the action caused is over. @param {{quiet: number, timeout: number}} limits */
    async settle({ quiet, timeout }) {
      const end = performance.now() + timeout;
      let calm = false;
      while (!calm && performance.now() < end) {
        if (pending.size > 0) {
          await pause(end - performance.now());
          continue;
        }
        await new Promise((resolve) => {
          nextFrame(() => setTimer(resolve));
          setTimer(resolve, 100);
        });
        calm = pending.size === 0 && performance.now() - changedAt >= quiet && !animating();
      }
      observer.disconnect();
      const reply = { calm, changed, downloading };
      downloading = false;
      return reply;
    },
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
  if (document.readyState === "loading") {
    latest = { action: LOADING, depth: 0 };
    longestTimer = 50;
  }
  Object.defineProperty(win, "__chaperonePage", { value: api });
})();
