// "Show it once": records a chore in the tab in front, and saves it as a recipe.

import { ask, attempt } from "./ask.js";
import { byId, element } from "./dom.js";
import { tabInFront } from "./task.js";

/** @typedef {{ended: boolean, problem: string, steps: string[], sites: string[]}} Recording As package daemon/internal/toolbar sends it. */

const REFRESH_MILLIS = 700;
/** Counts the requests, so that a late answer does not undo a newer one. */
let asked = 0;
let shown = "";

/** @param {Recording | null | undefined} recording */
function show(recording) {
  if (shown === JSON.stringify(recording ?? null)) return;
  shown = JSON.stringify(recording ?? null);
  document.body.classList.toggle("recording", Boolean(recording));
  byId("recording").hidden = !recording;
  if (!recording) return;
  const { ended, problem, steps, sites } = recording;
  byId("recording-state").textContent = ended ? "Recorded" : "Recording";
  byId("recording-state").dataset.tone = ended ? "good" : "bad";
  byId("recorded").replaceChildren(...steps.map((step) => element("li", {}, step)));
  byId("recording-problem").textContent = problem;
  byId("recording-problem").hidden = !problem;
  byId("recipe-sites").textContent = `It may use ${sites.join(", ")}, and asks before each change.`;
  byId("while-recording").hidden = ended;
  byId("save-recording").hidden = !ended;
  if (ended) byId("recipe-name").focus();
}

/** @param {string} name @param {unknown} [args] */
async function update(name, args) {
  const mine = ++asked;
  const recording = await ask(name, args);
  if (mine === asked) show(recording);
}

export function offerRecording() {
  let busy = false;
  /** @param {() => Promise<unknown>} work */
  const alone = async (work) => {
    if (busy) return;
    busy = true;
    await attempt(work);
    busy = false;
  };
  byId("record").onclick = () =>
    alone(async () => {
      const target = await tabInFront();
      if (!target) throw new Error("This tab holds no web page. Go to the site first.");
      await ask("offer_tab", { tab: target.tab });
      await update("record", target);
      byId("saved").hidden = true;
    });
  byId("stop-recording").onclick = () => alone(() => update("stop_recording"));
  for (const button of document.querySelectorAll(".discard"))
    button.addEventListener("click", () => alone(() => update("discard_recording")));
  byId("save-recording").onsubmit = (event) => {
    event.preventDefault();
    alone(async () => {
      const field = /** @type {HTMLInputElement} */ (byId("recipe-name"));
      const name = await ask("save_recording", { name: field.value });
      field.value = "";
      byId("saved-name").textContent = name;
      byId("saved").hidden = false;
      byId("open-recipe").onclick = () =>
        attempt(async () => chrome.tabs.create({ url: await ask("recipe", { name }) }));
      await update("recording");
    });
  };
  // A daemon that is away has no recording.
  const refresh = () => busy || update("recording").catch(() => show(null));
  refresh();
  setInterval(refresh, REFRESH_MILLIS);
}
