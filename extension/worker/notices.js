// A desktop notification for each card that waits. Pressing one opens the card; none can answer it.

/** @typedef {{id: string, label: string, host: string, summary: string}} Card */

/**
 * Raises each card's notification once, also across a restart of the worker, and clears the others.
 * @param {Card[]} pending
 */
export async function notify(pending) {
  /** @type {{notified?: string[]}} */
  const { notified = [] } = await chrome.storage.session.get("notified");
  const waiting = pending.map(({ id }) => id);
  const gone = notified.filter((id) => !waiting.includes(id));
  const added = pending.filter(({ id }) => !notified.includes(id));
  if (gone.length + added.length === 0) return;
  await chrome.storage.session.set({ notified: waiting });
  await Promise.allSettled([
    ...gone.map((id) => chrome.notifications.clear(id)),
    ...added.map(({ id, label, host, summary }) =>
      chrome.notifications.create(id, {
        type: "basic",
        iconUrl: chrome.runtime.getURL("icons/128.png"),
        title: host ? `${label}: ${host}` : label,
        message: summary,
      }),
    ),
  ]);
}

/** @param {string} id */
export async function openCard(id) {
  const url = chrome.runtime.getURL(`pages/index.html#card-${id}`);
  await chrome.windows.create({ url, type: "popup", width: 860, height: 720, focused: true });
  await chrome.notifications.clear(id);
}
