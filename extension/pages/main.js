// The popup and the side panel: shows what the worker last heard from the daemon.

import { EVERY_SITE, watchAccess } from "../shared/access.js";
import { Deck } from "../shared/deck.js";
import { ask, attempt, openDashboard } from "./ask.js";
import { cardElement } from "./card.js";
import { byId } from "./dom.js";
import { showNeeds } from "./needs.js";
import { offerRecording } from "./record.js";
import { showRuns } from "./runs.js";
import { offerTaskHere } from "./task.js";

/**
 * @typedef {object} State As package daemon/internal/toolbar publishes it.
 * @property {import("./card.js").Card[]} pending
 * @property {import("./needs.js").Need[]} [needs]
 * @property {Record<string, import("../shared/deck.js").Outcome>} outcomes
 * @property {import("./runs.js").Run[]} runs
 * @property {string[]} outdated The browsers whose extension is older than the daemon.
 *
 * @typedef {Omit<import("../worker/ui.js").View, "state"> & {state: State | null}} View
 */

const CONNECTIONS = {
  connected: { text: "Connected", tone: "good", advice: "" },
  offline: {
    text: "Not connected",
    tone: "warn",
    advice: "Chaperone is not running. Start it with “chaperone serve”, and this connects by itself.",
  },
  unpaired: {
    text: "Not paired",
    tone: "bad",
    advice: "This copy of the extension is not paired. Run “chaperone extension”, and load the folder that it names.",
  },
  refused: {
    text: "Refused",
    tone: "bad",
    advice: "The daemon refused this browser. Pair it again in the dashboard's settings, or run “chaperone extension”.",
  },
};
const OUTDATED =
  "This extension is older than Chaperone. Run “chaperone extension”, then reload it on chrome://extensions.";
const LOST = { text: "The connection to Chaperone was lost.", tone: "neutral" };

const deck = new Deck(byId("deck"), (answer) => ask("answer", answer));
let linkedCard = location.hash.slice(1);

/** @param {View} [view] */
function show(view = { connection: "offline", state: null }) {
  const { state } = view;
  const { text, tone, advice } = CONNECTIONS[view.connection];
  byId("connection").textContent = text;
  byId("connection").dataset.tone = tone;
  byId("advice").textContent = state?.outdated.includes(view.browser?.id ?? "") ? OUTDATED : advice;
  byId("advice").hidden = !byId("advice").textContent;
  for (const id of ["calm", "here", "show", "open-dashboard"]) byId(id).hidden = !state;
  showNeeds(state?.needs ?? []);
  showRuns(state?.runs ?? []);

  const waiting = (state?.pending ?? []).map((card) => {
    const shown = document.getElementById(`card-${card.id}`);
    // A card that outlived a lost connection waits again.
    if (!shown?.hasAttribute("data-settled")) return shown ?? cardElement(card);
    shown.remove();
    return cardElement(card);
  });
  deck.update(waiting, (id) => (state ? state.outcomes[id] : LOST));

  const linked = document.getElementById(linkedCard);
  if (linked) linkedCard = "";
  linked?.focus();
}

document.body.classList.toggle("popup", location.search === "?popup");
byId("stop-all").onclick = () => attempt(() => ask("stop_all"), "Every run in this browser is stopped.");
byId("open-dashboard").onclick = () => attempt(openDashboard);
byId("open-panel").onclick = () =>
  attempt(async () => {
    await chrome.sidePanel.open({
      windowId: (await chrome.windows.getCurrent()).id ?? chrome.windows.WINDOW_ID_CURRENT,
    });
    close();
  });
chrome.commands.getAll().then((commands) => {
  byId("stop-all").title = commands.find(({ name }) => name === "stop_all")?.shortcut ?? "";
});
byId("allow").onclick = () => attempt(() => chrome.permissions.request(EVERY_SITE));
watchAccess((complete) => {
  byId("access").hidden = complete;
});
offerTaskHere();
offerRecording();

let changed = false;
chrome.storage.session.onChanged.addListener(({ view }) => {
  if (!view) return;
  changed = true;
  show(/** @type {View} */ (view.newValue));
});
const stored = await chrome.storage.session.get("view");
// Chrome may tell of a change before it answers a read that came first.
if (!changed) show(/** @type {View | undefined} */ (stored.view));
