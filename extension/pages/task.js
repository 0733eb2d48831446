// "Do a task on this tab": hands the tab in front to a new run.

import { ask, attempt } from "./ask.js";
import { byId } from "./dom.js";

/** @type {{tab: number, url: string} | undefined} The tab that the form names. Only that one is handed over. */
let named;

/** The tab in front, if it holds a web page. */
export async function tabInFront() {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  // The debugger's list has the address, which spares the "tabs" permission.
  const url = (await chrome.debugger.getTargets()).find(({ tabId }) => tabId === tab?.id)?.url ?? "";
  return tab?.id !== undefined && /^https?:/.test(url) ? { tab: tab.id, url } : undefined;
}

async function nameTabInFront() {
  named = await tabInFront();
  byId("scope").textContent = named
    ? `The agent gets this tab, and may use ${new URL(named.url).host} only.`
    : "This tab holds no web page. Go to the site first.";
  byId("start").toggleAttribute("disabled", !named);
}

export function offerTaskHere() {
  const form = byId("task");
  if (!(form instanceof HTMLFormElement)) return;
  nameTabInFront();
  chrome.tabs.onActivated.addListener(nameTabInFront);
  chrome.tabs.onUpdated.addListener(nameTabInFront);
  byId("here").addEventListener("toggle", () => form.querySelector("textarea")?.focus());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const target = named;
    if (!target || form.ariaBusy) return;
    form.ariaBusy = "true";
    await attempt(async () => {
      await ask("offer_tab", { tab: target.tab });
      await ask("start", { ...target, task: new FormData(form).get("task") });
      form.reset();
      byId("here").removeAttribute("open");
    });
    form.ariaBusy = null;
  });
}
