// Runs in the page's own world, which alone can see click listeners and closed shadow roots being made.
import { listen, noteListener, wrap } from "./causes.js";

/** @type {Map<Element, string>} */
const hints = new Map();
/** @param {unknown} element @param {string} hint */
const note = (element, hint) => element instanceof Element && hints.size < 50000 && hints.set(element, hint);
wrap(EventTarget.prototype, "addEventListener", (call, self, args) => {
  noteListener(args[0]);
  if (/^(click|dblclick|mousedown|mouseup|pointerdown|pointerup)$/.test(args[0])) note(self, "chaperone-listens");
  return call.apply(self, args);
});
for (const name of ["onclick", "ondblclick", "onmousedown"]) {
  const property = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(HTMLElement.prototype, name));
  wrap(property, "set", (call, self, args) => {
    if (args[0]) note(self, "chaperone-listens");
    return call.apply(self, args);
  });
  Object.defineProperty(HTMLElement.prototype, name, property);
}
wrap(Element.prototype, "attachShadow", (call, self, args) => {
  if (args[0]?.mode === "closed") note(self, "chaperone-hosts");
  return call.apply(self, args);
});
// Events are the only way to hand an element to the isolated world.
const giveHints = () => {
  for (const [element, hint] of hints) {
    if (element.isConnected && !element.dispatchEvent(new Event(hint, { composed: true, cancelable: true })))
      hints.delete(element);
  }
};
listen.call(window, "chaperone-ask", giveHints);
