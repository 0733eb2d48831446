// Finds the choices of a list that is not a native select.
import { register } from "./describe.js";
import { allElements, clip, isShown, lineage, tidy } from "./dom.js";
import { roleOf, takesClicks } from "./names.js";
import { resolve } from "./refs.js";

const MARKED = "[role=option],[role^=menuitem],[role=treeitem]";

/** The list being worked, and what was on show before it opened: none of that is its option. @type {{list: Element, before: Set<Element>} | null} */
let opening = null;

/** @param {Element} element */
const textOf = (element) => tidy(element.getAttribute("aria-label") ?? element.textContent ?? "");

/** @param {Element} element */
function mayBeOption(element) {
  if (element.matches(MARKED)) return isShown(element);
  if (element.firstElementChild || roleOf(element) || !textOf(element) || !isShown(element)) return false;
  return (
    element.closest("li") !== null ||
    takesClicks(element) ||
    lineage(element).some((at) => /absolute|fixed/.test(getComputedStyle(at).position))
  );
}

/** @param {Element} list */
function declaredOptions(list) {
  const root = /** @type {Document} */ (list.getRootNode());
  const ids = `${list.getAttribute("aria-controls")} ${list.getAttribute("aria-owns")}`.split(/\s+/);
  return [list, ...ids.map((id) => root.getElementById(id))]
    .flatMap((part) => [...(part?.querySelectorAll(MARKED) ?? [])])
    .filter(isShown);
}

/** @param {{ref: number, text: string, opened: boolean}} ask opened: the list has been opened since the last call */
export function findOption({ ref, text, opened }) {
  if (!opened || !opening) {
    const list = resolve(ref);
    // An earlier attempt may have left this list open.
    if (opening?.list !== list) opening = { list, before: new Set([...allElements(document)].filter(mayBeOption)) };
  }
  const { list, before } = opening;
  let options = declaredOptions(list);
  if (options.length === 0 && opened) {
    options = [...allElements(document)].filter((element) => !before.has(element) && mayBeOption(element));
    if (options.some((option) => option.matches(MARKED))) options = options.filter((option) => option.matches(MARKED));
  }
  const wanted = tidy(text).toLowerCase();
  const exact = options.filter((option) => textOf(option).toLowerCase() === wanted);
  const matches =
    exact.length > 0 ? exact : options.filter((option) => textOf(option).toLowerCase().startsWith(wanted));
  return {
    ref: matches.length === 1 ? register(matches[0]) : 0,
    choices: options.slice(0, 40).map((option) => clip(textOf(option), 60)),
  };
}
