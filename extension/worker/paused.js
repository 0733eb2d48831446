// The requests that Fetch has paused. Chrome sends them when the debugger detaches, so they are
// tracked, through a kill of the worker too, and failed first.

import { coalesced, ignore, within } from "./util.js";

/** @typedef {{tabId: number, sessionId?: string, requestId: string}} Paused */

const PATIENCE_MILLIS = 2000;

/** @type {Map<string, Paused>} */
const paused = new Map();

/** @param {Paused} request */
const keyOf = ({ tabId, sessionId, requestId }) => `${tabId} ${sessionId ?? ""} ${requestId}`;

const restored = chrome.storage.session.get("paused").then((stored) => {
  for (const request of /** @type {Paused[]} */ (stored.paused ?? [])) paused.set(keyOf(request), request);
});

const save = coalesced(async () => {
  await restored;
  await chrome.storage.session.set({ paused: [...paused.values()] });
});

/** @param {Paused} request */
export function notePaused(request) {
  paused.set(keyOf(request), request);
  save();
}

/**
 * A stored request that has been answered does no harm, so nothing is saved here.
 * @param {Paused} request
 */
export function noteAnswered(request) {
  paused.delete(keyOf(request));
}

/** @param {Paused} request */
export async function fail(request) {
  const { requestId, ...target } = request;
  // Aborted leaves the page as it is; other reasons replace it with an error page.
  await chrome.debugger.sendCommand(target, "Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(ignore);
  noteAnswered(request);
}

/** @param {number} tabId */
export async function failPaused(tabId) {
  await restored;
  // A round trip that the page cannot delay, to let in events that are on their way.
  await chrome.debugger.sendCommand({ tabId }, "Page.getNavigationHistory").catch(ignore);
  const waiting = [...paused.values()].filter((request) => request.tabId === tabId);
  await within(Promise.all(waiting.map(fail)), PATIENCE_MILLIS, "Chrome did not fail the paused requests");
}
