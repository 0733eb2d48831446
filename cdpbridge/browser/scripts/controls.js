// How a control is printed: [e12 role name="value"|state].
import { clip, isSecret, tidy } from "./dom.js";
import { CONTROL_ROLES, declaredName, fieldValue, nameOf, roleOf, statesOf, takesClicks } from "./names.js";
import { refFor } from "./refs.js";

export const FRAME_MARK = "\u0001";
/** The longest text that is printed as a control's name and not as its content. */
export const LEAF_LENGTH = 200;
const NESTED_CONTROLS =
  "a[href],button,input:not([type=hidden]),select,textarea,summary,iframe,[contenteditable],[role]:not([role=img],[role=presentation],[role=none])";
const OTHER_ROLES = /^(file|color|date|time|month|week|datetime|canvas|clickable|scrollable|frame|text)$/;

/** Page text must not pass for a ref or a frame. @param {string} text */
export const defuse = (text) =>
  text.includes("[e") || text.includes(FRAME_MARK) ? text.replaceAll(FRAME_MARK, "").replace(/\[(?=e\d)/g, "(") : text;

/** A list with a listener serves its items. @param {Element | null} element */
const servesItems = (element) => element !== null && /^(ul|ol)$/.test(element.localName) && takesClicks(element);

/** Whether an element without a role is worth a ref. @param {Element} element @param {CSSStyleDeclaration} style @param {CSSStyleDeclaration | null} parentStyle */
export function isClickable(element, style, parentStyle) {
  const { cursor } = style;
  const pointer = (cursor === "pointer" || cursor === "move" || cursor === "grab") && parentStyle?.cursor !== cursor;
  const item = element.localName === "li" && servesItems(element.parentElement);
  if (!pointer && !item && !takesClicks(element)) return false;
  if (element === document.body || element === document.documentElement || servesItems(element)) return false;
  const inner = element.querySelector(NESTED_CONTROLS);
  const declared = pointer || element.hasAttribute("draggable");
  // A listener on a large container serves its children, and says nothing about the container.
  if (!declared && (inner || element.childElementCount >= 20)) return false;
  const text = tidy(element.textContent ?? "");
  // A wrapper around one control adds nothing to it.
  if (
    inner &&
    text.startsWith(tidy(inner.textContent ?? "") || "\0") &&
    (text === tidy(inner.textContent ?? "") || element.localName === "li")
  )
    return false;
  return declared || text.length < 2 * LEAF_LENGTH;
}

/** @param {Element} element @param {string} role */
function holdsControls(element, role) {
  if (!element.firstElementChild) return false;
  if (element.querySelector(NESTED_CONTROLS)) return true;
  return (
    role !== "link" &&
    role !== "button" &&
    [...element.querySelectorAll("*")].some((part) => takesClicks(part) && !roleOf(part))
  );
}

/**
 * @param {Element} element @param {string} role
 * @param {{verbatim: boolean, whole: boolean, allOptions: boolean}} detail whole: do not shorten its value
 * @returns {{text: string, complete: boolean, secret: string} | null} complete: its content needs no printing
 */
export function printControl(element, role, { verbatim, whole, allOptions }) {
  const native = /^(input|select|textarea)$/.test(element.localName);
  const content = native ? "" : tidy(element.textContent ?? "");
  const box = content && role !== "canvas" ? null : element.getBoundingClientRect();
  if (box && (box.width === 0 || box.height === 0) && !native && !element.firstElementChild) return null;
  const name = nameOf(element, role);
  const secret = isSecret(element, name);
  const value = fieldValue(element, role);
  const isField = native || value !== null;
  const leaf = isField || (role !== "listbox" && content.length <= LEAF_LENGTH && !holdsControls(element, role));
  const shownName = defuse(leaf || role !== "clickable" ? name : "");
  const [firstWord] = shownName.split(" ", 1);

  let text = `[e${refFor(element, role, name)}`;
  // Links are the commonest controls by far, so their role goes without saying.
  if (role !== "link" || CONTROL_ROLES.has(firstWord) || OTHER_ROLES.test(firstWord)) text += ` ${role}`;
  if (shownName) text += ` ${shownName}`;
  if (value && !secret) text += `=${defuse(JSON.stringify(whole ? value : clip(value, 1000)))}`;
  for (const state of statesOf(element, name)) text += `|${defuse(state)}`;
  if (element instanceof HTMLSelectElement) {
    const options = [...element.options].map((option) => tidy(option.label));
    const listed = whole || allOptions ? options : options.slice(0, 12);
    text += `|options: ${defuse(listed.join("; "))}${listed.length < options.length ? `; ${options.length - listed.length} more` : ""}`;
  }
  if (role === "link" && verbatim) text += `|${defuse(clip(element.getAttribute("href") ?? "", 200))}`;
  if (role === "canvas" && box) text += `|${Math.round(box.width)}x${Math.round(box.height)}`;
  // A label given by ARIA replaces the visible text in the name; the text still has to be seen.
  const named =
    isField || content.length < 3 || !declaredName(element) || name.toLowerCase().includes(content.toLowerCase());
  return { text: `${text}]`, complete: leaf && named, secret: secret ? (value ?? "") : "" };
}
