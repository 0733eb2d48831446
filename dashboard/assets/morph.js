// Updates a part of the page in place, so that focus, selection and loaded pictures survive.

/**
 * @param {Node} node
 * @param {Node} next What it should look like. Its children may be taken.
 */
export function morph(node, next) {
  if (node.isEqualNode(next)) return;
  if (!(node instanceof Element && next instanceof Element)) {
    node.nodeValue = next.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep")) return;
  for (const name of node.getAttributeNames()) {
    if (!next.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, next);
}

/**
 * @param {Element} parent
 * @param {Element} next
 */
function morphChildren(parent, next) {
  const wanted = new Set([...next.childNodes].map(idOf));
  for (const child of [...parent.childNodes]) {
    if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  }
  const byId = new Map([...parent.childNodes].map((child) => [idOf(child), child]));
  let place = parent.firstChild;
  for (const child of [...next.childNodes]) {
    const sameKind = place && !idOf(place) && place.nodeName === child.nodeName ? place : undefined;
    const match = idOf(child) ? byId.get(idOf(child)) : sameKind;
    if (match && match === place) place = match.nextSibling;
    else parent.insertBefore(match ?? child, place);
    if (match) morph(match, child);
  }
  while (place) {
    const extra = place;
    place = place.nextSibling;
    extra.remove();
  }
}

/** @param {Node} node */
function idOf(node) {
  // A form's input named "id" would stand in for its id property.
  return (node instanceof Element && node.getAttribute("id")) || "";
}
