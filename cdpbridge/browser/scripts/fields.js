// Focus, values, choices, files and scrolling: the parts of input that need the DOM.
import { allElements, clip, focusedElement, isSecret, lineage, nextFrame, Refusal, tidy } from "./dom.js";
import { fieldValue, isDisabled, nameOf, roleOf } from "./names.js";
import { followOwnInput, resolve } from "./refs.js";

/** The field last worked on. Typing may change its name or row, and it must still be read back. @type {Element | null} */
let current = null;

/** Tells the page's world that what follows is the agent's doing. */
const markInput = () => dispatchEvent(new Event("chaperone-input"));

/** @param {Element} element */
function announce(element) {
  markInput();
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Refuses text that the field would not take, before anything changes. @param {{ref: number, text: string}} ask */
export function checkText({ ref, text }) {
  const element = resolve(ref);
  if (isDisabled(element)) throw new Refusal("disabled", `e${ref} is disabled`);
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) {
    if (element.matches(":read-write")) return "keys";
    throw new Refusal("unfit", `e${ref} is not a text field`);
  }
  if (element.readOnly) throw new Refusal("disabled", `e${ref} is read-only`);
  if (/^(checkbox|radio|file|submit|button|reset|image)$/.test(element.type))
    throw new Refusal("unfit", `e${ref} is not a text field`);
  if (element.maxLength >= 0 && text.length > element.maxLength)
    throw new Refusal("unfit", `e${ref} takes at most ${element.maxLength} characters`);
  if (!/^(date|time|datetime-local|month|week|range|color|number)$/.test(element.type)) return "keys";
  const trial = /** @type {HTMLInputElement} */ (element.cloneNode());
  trial.value = text;
  const same =
    element.type === "range"
      ? Number(trial.value) === Number(text)
      : trial.value.toLowerCase() === text.toLowerCase().replace(" ", "t");
  if (!same) {
    const formats = {
      date: "YYYY-MM-DD",
      time: "HH:MM",
      "datetime-local": "YYYY-MM-DDTHH:MM",
      month: "YYYY-MM",
      week: "YYYY-Www",
      color: "#rrggbb",
      number: "a number",
    };
    const range = `${trial.min || 0} to ${trial.max || 100} in steps of ${trial.step || 1}`;
    throw new Refusal("unfit", `e${ref} takes ${formats[/** @type {"date"} */ (element.type)] ?? range}`);
  }
  return element.type === "number" ? "keys" : "value";
}

/** @param {{ref: number, selectAll?: boolean}} ask ref 0: the field last worked on */
export function focus({ ref, selectAll }) {
  const element = /** @type {HTMLElement} */ (ref ? resolve(ref) : current);
  current = element;
  if (element === document.body || element === document.documentElement) return;
  markInput();
  element.focus({ preventScroll: true });
  if (!lineage(focusedElement()).includes(element)) throw new Refusal("unfit", "the target does not take the keyboard");
  if (!selectAll) return;
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
  else getSelection()?.selectAllChildren(element);
}

/** Pickers take no typed text, so their value is set as a picker would. @param {{ref: number, text: string}} ask */
export function setValue({ ref, text }) {
  focus({ ref });
  const input = /** @type {HTMLInputElement} */ (current);
  input.value = text;
  announce(input);
}

/** @param {{entered: string | null}} ask */
export function readBack({ entered }) {
  if (!current?.isConnected) return null;
  const role = roleOf(current) || "textbox";
  const value = fieldValue(current, role);
  // A field that holds something else may be another row's by now.
  if (entered !== null && value === entered) followOwnInput(current);
  return isSecret(current, nameOf(current, role)) ? null : value;
}

/** @param {{ref: number, values: string[], dry?: boolean}} ask dry: only check that the choices exist */
export function choose({ ref, values, dry }) {
  const select = /** @type {HTMLSelectElement} */ (resolve(ref));
  if (isDisabled(select)) throw new Refusal("disabled", `e${ref} is disabled`);
  if (values.length !== 1 && !select.multiple) throw new Refusal("unfit", `e${ref} takes exactly one choice`);
  const options = [...select.options];
  const chosen = values.map((value) => {
    const option =
      options.find((one) => tidy(one.label) === tidy(value)) ??
      options.find((one) => one.value === value) ??
      options.find((one) => tidy(one.label).toLowerCase() === tidy(value).toLowerCase());
    if (!option)
      throw new Refusal(
        "unfit",
        `no option ${JSON.stringify(value)}; the choices are: ${clip(options.map((one) => tidy(one.label)).join("; "), 1500)}`,
      );
    if (option.matches(":disabled")) throw new Refusal("disabled", `the option ${JSON.stringify(value)} is disabled`);
    return option;
  });
  if (dry) return;
  current = select;
  markInput();
  select.focus({ preventScroll: true });
  for (const option of options) option.selected = chosen.includes(option);
  announce(select);
}

/** The input whose file chooser a click opened. @type {HTMLInputElement | null} */
let chooser = null;
/** @param {HTMLInputElement} input */
export function rememberChooser(input) {
  chooser = input;
}

/** Builds the files in the page, which needs no file access for the extension. @param {{ref: number, files: {name: string, type: string, data: string}[]}} ask ref 0: the open chooser */
export function attachFiles({ ref, files }) {
  const input = ref ? resolve(ref) : chooser;
  if (!(input instanceof HTMLInputElement) || input.type !== "file")
    throw new Refusal("unfit", "the target is not a file input");
  if (input.disabled) throw new Refusal("disabled", "the file input is disabled");
  if (files.length > 1 && !input.multiple) throw new Refusal("unfit", "the file input takes one file");
  const transfer = new DataTransfer();
  for (const { name, type, data } of files) {
    const raw = atob(data);
    const bytes = new Uint8Array(raw.length);
    for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
    transfer.items.add(new File([bytes], name, { type }));
  }
  input.files = transfer.files;
  announce(input);
}

/** @param {{ref: number, direction: string, screens: number}} ask */
export async function scroll({ ref, direction, screens }) {
  const sideways = direction === "left" || direction === "right";
  const page = document.scrollingElement ?? document.documentElement;
  const room = (/** @type {Element} */ at) =>
    sideways ? at.scrollWidth - at.clientWidth : at.scrollHeight - at.clientHeight;
  const scrolls = (/** @type {Element} */ at) =>
    room(at) > 1 && (at === page || /auto|scroll/.test(getComputedStyle(at)[sideways ? "overflowX" : "overflowY"]));
  const largest = () =>
    [...allElements(document)]
      .filter(scrolls)
      .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
  const box = (ref ? lineage(resolve(ref)).find(scrolls) : scrolls(page) ? page : largest()) ?? page;
  const position = () => Math.abs(sideways ? box.scrollLeft : box.scrollTop);
  const before = position();
  const step =
    direction === "top" || direction === "bottom"
      ? room(box)
      : 0.85 * screens * (sideways ? box.clientWidth : box.clientHeight);
  const distance = /up|left|top/.test(direction) ? -step : step;
  box.scrollBy({ [sideways ? "left" : "top"]: distance, behavior: "instant" });
  // Scroll events and observers come with the next frame.
  await nextFrame();
  await nextFrame();
  return { moved: position() !== before, percent: room(box) > 0 ? Math.round((100 * position()) / room(box)) : 100 };
}
