// Finds a run's download. Chrome does not say which tab a download came from, so URL and time decide.

const WAIT_MILLIS = 10_000;

/** @type {Set<number>} */
const claimed = new Set();

/**
 * @param {{url: string, since: number}} request
 * @returns {Promise<string>} The finished file's path, or "" if the daemon should ask again.
 */
export async function claimDownload({ url, since }) {
  const deadline = Date.now() + WAIT_MILLIS;
  let wake = () => {};
  const onChanged = () => wake();
  chrome.downloads.onChanged.addListener(onChanged);
  const timer = setTimeout(onChanged, WAIT_MILLIS);
  try {
    while (Date.now() < deadline) {
      const changed = new Promise((resolve) => {
        wake = () => resolve(undefined);
      });
      const items = await chrome.downloads.search({
        startedAfter: new Date(since - 1).toISOString(),
        orderBy: ["startTime"],
      });
      const item = items.find((item) => !claimed.has(item.id) && (item.url === url || item.finalUrl === url));
      if (item && item.state !== "in_progress") return await claim(item);
      await changed;
    }
    return "";
  } finally {
    clearTimeout(timer);
    chrome.downloads.onChanged.removeListener(onChanged);
  }
}

/** @param {chrome.downloads.DownloadItem} item */
async function claim({ id, state, error, filename }) {
  claimed.add(id);
  if (state !== "complete") throw new Error(`the download failed: ${error}`);
  // The daemon moves the file, which would leave a dead entry in the user's list.
  await chrome.downloads.erase({ id });
  return filename;
}
