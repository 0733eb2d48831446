// Takes up newer files, which the daemon writes into the extension's folder.

import { groups } from "./state.js";

/**
 * Reloads if the folder holds another build than the one that runs, and no run has tabs here.
 * After a reload the two are the same, so this cannot loop.
 */
export async function updateIfPossible() {
  const onDisk = await (await fetch(chrome.runtime.getURL("manifest.json"), { cache: "no-store" })).json();
  const differs = new URL(onDisk.background.service_worker, location.origin).search !== location.search;
  if (differs && groups.size === 0) chrome.runtime.reload();
}
