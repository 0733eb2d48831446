// Runs in the page's own world. It knows which code descends from an input event, and which
// timers such code has set. Settling blames the latest action when in doubt; this never guesses.

/**
 * A line of descent from one input.
 * @typedef {object} Prompt
 * @property {{at: number, sent: Set<string>}} input when it came, and what its timers have requested
 * @property {number} timers how many timers lie between
 * @property {boolean} polls it has repeated a request
 */

/** A timer that is set or repeats this long after an input is the page's own rhythm. */
const LONGEST_DESCENT = 30000;
/** A debounce sets its timer anew once or twice. A longer chain is a countdown, a clock or a poll. */
const SHORT_CHAIN = 3;

/** @returns {Prompt} */
export const newPrompt = () => ({ input: { at: performance.now(), sent: new Set() }, timers: 0, polls: false });

/** @type {{event: Event, prompt: Prompt | undefined}[]} */
let dispatching = [];

/** Gives a prompt to an event's listeners and their promise continuations. @param {Event} event @param {Prompt | undefined} prompt */
export function during(event, prompt) {
  dispatching = [...dispatching.filter((one) => one.event.eventPhase !== Event.NONE), { event, prompt }];
}
export const eventPrompt = () => dispatching.findLast((one) => one.event.eventPhase !== Event.NONE)?.prompt;

let acting = false;
let actedAt = 0;
/** @param {boolean} underWay */
export function noteAction(underWay) {
  acting = underWay;
  if (underWay) actedAt = performance.now();
}

/** Whether code runs in answer to the latest input, and not to an earlier one or as a poll. @param {Prompt | undefined} prompt */
export const answersLatest = (prompt) => prompt !== undefined && prompt.input.at >= actedAt && !prompt.polls;

const GESTURES = `pointerdown mousedown pointerup mouseup click dblclick auxclick contextmenu pointermove mousemove
  keydown keypress keyup beforeinput input change dragstart dragover drop dragend`.split(/\s+/);
/** Layout and scripts raise these too. */
const SIDE_EFFECTS = "pointerover mouseover mouseenter focus focusin blur focusout submit".split(" ");
for (const type of [...GESTURES, ...SIDE_EFFECTS]) {
  const always = GESTURES.includes(type);
  addEventListener(type, (event) => event.isTrusted && (always || acting) && during(event, newPrompt()), true);
}

/** Schedulers hand work to a later task through a channel. @type {WeakMap<MessagePort, {prompt?: Prompt}>} */
const channels = new WeakMap();
const hear = EventTarget.prototype.addEventListener;
window.MessageChannel = new Proxy(MessageChannel, {
  construct(target, args, newTarget) {
    const channel = Reflect.construct(target, args, newTarget);
    /** @type {{prompt?: Prompt}} */
    const carried = {};
    for (const port of [channel.port1, channel.port2]) {
      channels.set(port, carried);
      hear.call(port, "message", (event) => {
        if (carried.prompt) during(event, carried.prompt);
        carried.prompt = undefined;
      });
    }
    return channel;
  },
});

/** @param {MessagePort} port @param {Prompt | undefined} prompt */
export function notePost(port, prompt) {
  const carried = channels.get(port);
  if (carried && fresh(prompt)) carried.prompt = prompt;
}

/** @param {Prompt | undefined} prompt */
const fresh = (prompt) => prompt !== undefined && performance.now() - prompt.input.at < LONGEST_DESCENT;

/** @param {string} request @param {Prompt | undefined} prompt */
export function noteRequest(request, prompt) {
  if (!prompt?.timers) return;
  prompt.polls ||= prompt.input.sent.has(request);
  prompt.input.sent.add(request);
}

/** @type {Map<string, {due: number, period?: number, setter: Prompt, own: Prompt}>} */
const promptedTimers = new Map();

/** Every timer, since one of the page's own may send what an input has queued. @type {Map<string, {due: number, period?: number}>} */
const allTimers = new Map();

/** How long until each timer that is due within a limit has fired once. @param {{limit: number}} times */
export function timersDue({ limit }) {
  const now = performance.now();
  let longest = -1;
  for (const { due } of allTimers.values()) if (due - now <= limit) longest = Math.max(longest, due - now, 0);
  return longest;
}

/** @param {string} key @param {Prompt | undefined} setter @param {number} delay @param {boolean} repeats */
export function noteTimer(key, setter, delay, repeats) {
  allTimers.set(key, { due: performance.now() + delay, period: repeats ? delay : undefined });
  if (!setter || !fresh(setter)) return;
  const own = { ...setter, timers: setter.timers + 1 };
  promptedTimers.set(key, { due: performance.now() + delay, period: repeats ? delay : undefined, setter, own });
}

/** @param {string} key */
export function forgetTimer(key) {
  allTimers.delete(key);
  promptedTimers.delete(key);
}

/** The prompt of a timer that is firing. @param {string} key */
export function timerFired(key) {
  const any = allTimers.get(key);
  if (any?.period === undefined) allTimers.delete(key);
  else any.due = performance.now() + any.period;
  const timer = promptedTimers.get(key);
  if (!timer) return undefined;
  timer.own.polls ||= timer.setter.polls;
  if (timer.period !== undefined && fresh(timer.own)) timer.due = performance.now() + timer.period;
  else promptedTimers.delete(key);
  return timer.own;
}

/**
 * Whether a timer that may still write is due by a deadline. One that keeps renewing itself
 * counts only until the limit has passed since its input, so it costs the limit once.
 * @param {number} deadline @param {number} limit
 */
export function owesTimer(deadline, limit) {
  for (const [key, { due, period, setter, own }] of promptedTimers) {
    if (key.startsWith("frame") || setter.polls || own.polls) continue;
    const renews = period !== undefined || own.timers > SHORT_CHAIN;
    if (due <= (renews ? Math.min(deadline, own.input.at + limit) : deadline)) return true;
  }
  return false;
}
