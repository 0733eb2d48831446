// Carries CDP commands to a group's attached tabs, and their events back.

import { emit } from "./link.js";
import { checkCommand, UNREAD_EVENTS, whileRecording } from "./methods.js";
import { fail, noteAnswered, notePaused } from "./paused.js";
import { isRecorded, tabs } from "./state.js";
import { onDetach } from "./tabs.js";
import { ignore, isDetachError, messageOf, Refusal } from "./util.js";

const ANSWERS = new Set(["Fetch.continueRequest", "Fetch.failRequest"]);

/**
 * Nothing is awaited before the command goes out, so commands keep their order.
 * @param {{group: string, tab: number, session?: string, method: string, params?: Record<string, any>}} command
 */
export async function relay({ group, tab: tabId, session: sessionId, method, params = {} }) {
  const tab = tabs.get(tabId);
  if (tab?.group !== group) throw new Refusal("forbidden", `tab ${tabId} is not this run's`);
  if (tab.state !== "attached") throw new Refusal("detached", `tab ${tabId} is ${tab.state}`);
  checkCommand(method, params, isRecorded(tab));
  try {
    const result = await chrome.debugger.sendCommand({ tabId, sessionId }, method, params);
    if (ANSWERS.has(method)) noteAnswered({ tabId, sessionId, requestId: params.requestId });
    return result;
  } catch (error) {
    // If another extension's frame was still loading at the attach, Chrome refuses every command and never detaches.
    if (messageOf(error).startsWith("Cannot access a chrome-extension://")) {
      await onDetach({ tabId }, "target_closed");
      throw new Refusal("detached", messageOf(error));
    }
    throw isDetachError(error) ? new Refusal("detached", messageOf(error)) : error;
  }
}

/**
 * @param {chrome.debugger.DebuggerSession} source
 * @param {string} method
 * @param {any} params
 */
export function onDebuggerEvent({ tabId, sessionId }, method, params) {
  if (tabId === undefined || UNREAD_EVENTS.has(method)) return;
  const tab = tabs.get(tabId);
  const watched = tab?.state === "attached";
  if (method === "Fetch.requestPaused") {
    const request = { tabId, sessionId, requestId: params.requestId };
    notePaused(request, params.request.method);
    if (!watched) fail(request);
  }
  if (method === "Page.javascriptDialogOpening" && tab?.closing) {
    const accept = params.type === "beforeunload";
    chrome.debugger.sendCommand({ tabId, sessionId }, "Page.handleJavaScriptDialog", { accept }).catch(ignore);
  }
  if (!watched) return;
  const event = { kind: "cdp", group: tab.group, tab: tabId, session: sessionId, method, params };
  if (isRecorded(tab)) {
    event.params = whileRecording(method, params);
    if (event.params) emit(event);
    return;
  }
  if (!emit(event) && params?.request) {
    // Too large. Without its body it looks as Chrome reports a body that it cannot show.
    emit({
      ...event,
      params: { ...params, request: { ...params.request, postData: undefined, postDataEntries: undefined } },
    });
  }
}
