// Requests to the worker, which passes most of them on to the daemon.

import { byId } from "./dom.js";

/**
 * @param {string} name
 * @param {unknown} [args]
 * @returns {Promise<any>}
 */
export async function ask(name, args) {
  const { result, error } = await chrome.runtime.sendMessage({ name, args });
  if (error) throw new Error(error);
  return result;
}

/**
 * Does something for a button, and shows how it went.
 * @param {() => Promise<unknown>} work
 * @param {string} [success]
 */
export async function attempt(work, success = "") {
  const line = byId("message");
  line.textContent = "";
  try {
    await work();
    line.dataset.tone = "good";
    line.textContent = success;
  } catch (error) {
    line.dataset.tone = "bad";
    line.textContent = error instanceof Error ? error.message : String(error);
  }
  if (line.textContent) line.scrollIntoView({ block: "nearest" });
}

/** @param {string} [run] */
export async function openDashboard(run) {
  await chrome.tabs.create({ url: await ask("dashboard", { run }) });
}
