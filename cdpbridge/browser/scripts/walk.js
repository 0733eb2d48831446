// One walk over a frame, which turns what a person can see into lines of text.
import { defuse, FRAME_MARK, isClickable, LEAF_LENGTH, printControl } from "./controls.js";
import {
  blendsIn,
  childrenOf,
  clip,
  collectHints,
  DRAWN_OVER,
  elementAt,
  focusedElement,
  frameIds,
  isConcealed,
  isLegible,
  isShown,
  lineage,
  onlyText,
  tidy,
} from "./dom.js";
import { declaredName, labelsOf, nameOf, roleOf, takesClicks } from "./names.js";
import { refFor } from "./refs.js";
import { suspect } from "./suspects.js";

/**
 * @typedef {object} Plan
 * @property {Element} root
 * @property {number} reach how far from the viewport to look, in pixels
 * @property {number} limit characters after which the walk stops
 * @property {boolean} verbatim keep echoed text, link addresses and long values
 * @property {Start} [from]
 * @property {string} [needle] lower-case text that is being searched for
 */
/** Where a line begins: at a node, less some lines of a long block. @typedef {{node: Node, skip: number}} Start */
/** What has been read of an element. declared is its role attribute. @typedef {{tag: string, declared: string | null, display: string, style: CSSStyleDeclaration, parentStyle: CSSStyleDeclaration | null, box: DOMRect | null}} Facts */

export const GAP = "…";
const LINE_LENGTH = 600;
const LONG_LIST = 200;
const UNRENDERED = new Set(["script", "style", "noscript", "template", "head", "title", "desc", "defs", "datalist"]);

export class Walk {
  /** @type {string[]} */ lines = [];
  /** Pixels from the viewport; negative above it. @type {number[]} */ distances = [];
  /** @type {Start[]} */ starts = [];
  /** @type {string[]} */ secrets = [];
  size = 0;
  pruned = false;
  stopped = false;
  #text = "";
  #prefix = "";
  /** @type {Node | null} */ #start = null;
  /** @type {DOMRect | null} */ #block = null;
  /** @type {DOMRect | null} */ #lineBox = null;
  #oneLine = 0;
  #muted = 0;
  #floating = 0;
  #skip = 0;
  /** @type {Set<Node> | null} */ #pathToStart = null;
  /** @type {Set<Element> | null} */ #onScreen = null;
  /** @type {Set<string>} */ #readableColours = new Set();
  #height = innerHeight;

  /** @param {Plan} plan */
  constructor(plan) {
    this.plan = plan;
    if (plan.from) {
      this.#pathToStart = new Set([plan.from.node, ...lineage(plan.from.node)]);
      this.#skip = plan.from.skip;
    }
    collectHints();
    this.#element(plan.root, null);
    this.#flush();
  }

  /** @param {string} text @param {Node} node */
  #write(text, node) {
    if (!this.#start) {
      if (!text.trim()) return;
      this.#start = node;
      this.#lineBox = this.#block;
    }
    this.#text += text;
  }

  /** @param {string} line @param {Start} start @param {number} top @param {number} bottom */
  #emit(line, start, top, bottom) {
    if (this.#skip > 0) {
      this.#skip--;
      return;
    }
    const { needle, limit } = this.plan;
    if (this.stopped || (needle && line[0] !== FRAME_MARK && !line.toLowerCase().includes(needle))) return;
    this.stopped = this.size > limit;
    this.lines.push(this.stopped ? GAP : line);
    this.starts.push(start);
    // What floats over the page comes first when even the viewport does not fit.
    this.distances.push(Math.round(bottom < 0 ? bottom - 1 : Math.max(this.#floating > 0 ? 0 : 1, top - this.#height)));
    this.size += line.length;
  }

  #flush() {
    const node = this.#start;
    if (!node) return;
    const pieces = [];
    for (const line of (this.#prefix + this.#text.replace(/(\S) {2,}/g, "$1 ").trim()).split("\n")) {
      let rest = line.trimEnd();
      while (rest.length > LINE_LENGTH) {
        const head = rest.slice(0, LINE_LENGTH * 2);
        const open = head.lastIndexOf("[e", LINE_LENGTH);
        const close = head.indexOf("]", open);
        // Never cut inside a control.
        const cut = open >= 0 && close >= LINE_LENGTH - 40 ? close + 1 : head.lastIndexOf(" ", LINE_LENGTH) + 1;
        const at = cut > LINE_LENGTH - 40 ? cut : LINE_LENGTH;
        pieces.push(rest.slice(0, at).trimEnd());
        rest = rest.slice(at);
      }
      if (rest) pieces.push(rest === GAP ? "..." : rest);
    }
    const { top = 0, height = 0 } = this.#lineBox ?? {};
    const step = height / pieces.length;
    for (const [i, piece] of pieces.entries())
      this.#emit(piece, { node, skip: i }, top + i * step, top + (i + 1) * step);
    this.#text = this.#prefix = "";
    this.#start = null;
  }

  #break() {
    if (this.#oneLine > 0) this.#text += this.#start ? " " : "";
    else this.#flush();
  }

  /** Marks what was left out for being far from the viewport. @param {Node} node @param {DOMRect} box */
  #gap(node, box) {
    this.#flush();
    this.pruned = true;
    if (this.lines.at(-1) !== GAP) this.#emit(GAP, { node, skip: 0 }, box.top, box.bottom);
  }

  /** @param {Element} element @param {DOMRect} box */
  #isFar(element, box) {
    const { reach } = this.plan;
    if (box.height === 0 || this.#oneLine > 0) return false;
    if (box.top <= this.#height + reach && (box.bottom >= -reach || box.top + element.scrollHeight >= -reach))
      return false;
    // A fixed dialog can be on screen while its parent is far away.
    this.#onScreen ??= new Set(
      [focusedElement(), ...[0.05, 0.5, 0.95].map((y) => elementAt(innerWidth / 2, innerHeight * y))].flatMap(lineage),
    );
    return !this.#onScreen.has(element);
  }

  /** Each read of a style is a call into Chrome, and those are most of a walk's time. @param {Element} element @param {CSSStyleDeclaration | null} parentStyle */
  #element(element, parentStyle) {
    const tag = element.localName;
    if (UNRENDERED.has(tag)) return;
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none") return;
    if (tag === "br") return this.#break();
    const { position } = style;
    const flows = display === "inline" || display === "contents";
    const box = flows && (display === "contents" || position === "static") ? null : element.getBoundingClientRect();
    if (box && !flows && this.#isFar(element, box)) return this.#gap(element, box);
    if (isConcealed(element, style, box, position)) return;

    const declared = element.getAttribute("role");
    const block = !flows && !display.startsWith("inline") && display !== "table-cell";
    const outer = this.#block;
    const floats =
      block && (position === "fixed" || (declared && /dialog|alert|listbox|^menu$/.test(declared))) ? 1 : 0;
    if (block) {
      this.#break();
      this.#block = box;
    } else if (!flows) this.#write(" ", element);
    this.#floating += floats;
    this.#content(element, { tag, declared, display, style, parentStyle, box });
    if (block) {
      this.#break();
      if (this.#oneLine === 0) this.#prefix = "";
      this.#block = outer;
    } else if (!flows) this.#write(" ", element);
    this.#floating -= floats;
  }

  /** @param {Element} element @param {Facts} facts */
  #content(element, { tag, declared, display, style, parentStyle, box }) {
    const resuming = this.#pathToStart !== null && element !== this.plan.from?.node;
    if (!resuming) this.#pathToStart = null;
    if (tag === "iframe" || tag === "frame") return this.#frame(element, style);
    suspect(element, tag, box);
    if (tag === "label") return this.#label(/** @type {HTMLLabelElement} */ (element), style);
    const role = roleOf(element) || (isClickable(element, style, parentStyle) ? "clickable" : "");
    if (role && !resuming && style.visibility === "visible" && this.#control(element, role)) return;
    if (tag === "img" || tag === "svg") {
      const alt = tidy(element.getAttribute("alt") ?? element.getAttribute("aria-label") ?? "");
      if (alt && style.visibility === "visible") this.#write(` (image: ${defuse(clip(alt, 100))}) `, element);
    }
    if (box && style.contentVisibility === "hidden") return;

    if (!resuming && (box || tag[0] === "h")) this.#introduce(element, declared, style, box);
    const row = tag === "tr" || declared === "row";
    const compact =
      box !== null && (row ? box.height < 400 : box.height < 70 && (tag === "li" || /flex|grid/.test(display)));
    if (compact) this.#oneLine++;
    const text = resuming || this.plan.needle || tag === "details" ? null : onlyText(element);
    if (text === null) this.#children(element, style, row && compact);
    else if (text && this.#wants(text) && this.#isReadable(element, style)) this.#words(text, element, style);
    if (compact) this.#oneLine--;
  }

  /** Writes what stands before an element's content. @param {Element} element @param {string | null} declared @param {CSSStyleDeclaration} style @param {DOMRect | null} box */
  #introduce(element, declared, style, box) {
    const tag = element.localName;
    if (!this.#start && /^h[1-6]$/.test(tag)) this.#prefix = `${"#".repeat(Number(tag[1]))} `;
    if (!box) return;
    const dialog = tag === "dialog" || declared === "dialog" || declared === "alertdialog";
    const scrolls = /auto|scroll/.test(style.overflowY) && element !== document.documentElement;
    if (!(dialog || scrolls) || style.visibility !== "visible") return;
    if (dialog) {
      this.#write(`Dialog: ${defuse(clip(declaredName(element), 100))}`, element);
      this.#break();
    }
    if (!scrolls) return;
    const hidden = element.scrollHeight - element.clientHeight;
    if (hidden <= 20 || (element === document.body && element.clientHeight >= element.scrollHeight)) return;
    this.#write(
      `[e${refFor(element, "scrollable", "")} scrollable|${Math.round((100 * element.scrollTop) / hidden)}%]`,
      element,
    );
    this.#break();
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {boolean} cells */
  #children(element, style, cells) {
    const folded = element.localName === "details" && !element.hasAttribute("open");
    const nodes = folded ? element.querySelectorAll(":scope > summary") : childrenOf(element);
    const long = nodes.length > LONG_LIST;
    const { needle } = this.plan;
    const [first, end] = long && !this.#pathToStart ? this.#nearRange(nodes) : [0, nodes.length];
    if (first > 0) this.#gap(nodes[0], element.getBoundingClientRect());
    let legible;
    let column = 0;
    for (let i = first; i < end && !this.stopped; i++) {
      const node = nodes[i];
      if (this.#pathToStart && !this.#pathToStart.has(node)) continue;
      if (node instanceof Element) {
        if (
          long &&
          needle &&
          !node.shadowRoot &&
          !`${tidy(node.textContent ?? "")}${node.outerHTML}`.toLowerCase().includes(needle.split(" ")[0])
        )
          continue;
        if (cells && column++ > 0 && node.checkVisibility()) this.#write(" | ", node);
        this.#element(node, style);
      } else {
        this.#pathToStart = null;
        const data = node instanceof Text ? node.data : "";
        if (!data || !this.#wants(data)) continue;
        legible ??= this.#isReadable(element, style);
        if (legible) this.#words(data, element, style, node);
      }
    }
    if (end < nodes.length) this.#gap(nodes[end], new DOMRect(0, this.#height + this.plan.reach));
  }

  /** @param {string} text */
  #wants(text) {
    return this.#muted === 0 && (this.#start !== null || /\S/.test(text));
  }

  /** A colour that was seen to be readable is not checked again: that would double a walk's time. @param {Element} element @param {CSSStyleDeclaration} style */
  #isReadable(element, style) {
    const { color } = style;
    if (!isLegible(style, color)) return false;
    if (this.#readableColours.has(color) && !element.hasAttribute("style")) return true;
    const blends = blendsIn(element, style);
    if (!blends && color !== "rgb(255, 255, 255)") this.#readableColours.add(color);
    return !blends;
  }

  /** @param {string} data @param {Element} parent @param {CSSStyleDeclaration} style @param {Node} [node] which holds it, unless it is all of the parent */
  #words(data, parent, style, node) {
    const start = node ?? this.#start ?? /** @type {Node} */ (parent.firstChild);
    const keepsLines = this.#oneLine === 0 && data.includes("\n") && style.whiteSpaceCollapse !== "collapse";
    const text = defuse(keepsLines ? data : data.replace(/\s{2,}|[^\S ]/g, " "));
    const { needle } = this.plan;
    // A search gives plain text a ref too, for pages whose listeners sit on a parent.
    if (needle && text.length <= LEAF_LENGTH && text.toLowerCase().includes(needle) && parent !== document.body) {
      this.#write(
        ` [e${refFor(parent, roleOf(parent) || "text", nameOf(parent, roleOf(parent) || "text"))} text ${text.trim()}] `,
        start,
      );
    } else this.#write(text, start);
  }

  /** The part of a long list that is within reach, by bisection. @param {ArrayLike<Node>} nodes @returns {[number, number]} */
  #nearRange(nodes) {
    const { reach } = this.plan;
    if (!Number.isFinite(reach)) return [0, nodes.length];
    const topAt = (/** @type {number} */ index) => {
      for (let i = index; i < Math.min(index + 8, nodes.length); i++) {
        const box = nodes[i] instanceof Element ? /** @type {Element} */ (nodes[i]).getBoundingClientRect() : null;
        if (box?.height) return box.top;
      }
      return Number.NaN;
    };
    const samples = [0, 0.25, 0.5, 0.75, 1].map((part) => topAt(Math.floor(part * (nodes.length - 4))));
    if (!samples.every((top, i) => i === 0 || top > samples[i - 1])) return [0, nodes.length];
    const firstBelow = (/** @type {number} */ y) => {
      let [low, high] = [0, nodes.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (topAt(middle) < y) low = middle + 1;
        else high = middle;
      }
      return low;
    };
    const end = firstBelow(this.#height + reach);
    // Dialogs and menus are often appended to the very end of a long parent.
    const tailIsFar = Array.from({ length: 6 }, (_, i) => topAt(nodes.length - 1 - i)).every(
      (top) => !(top < this.#height),
    );
    return [Math.max(0, firstBelow(-reach) - 4), tailIsFar ? end : nodes.length];
  }

  /** @param {HTMLLabelElement} label @param {CSSStyleDeclaration} style */
  #label(label, style) {
    const field = label.control;
    const echo = field !== null && !declaredName(field) && labelsOf(field).includes(label);
    const shown = echo && isShown(field);
    // Sites hide the native box and draw their own in its label.
    const standsIn =
      echo && !shown && field.matches(DRAWN_OVER) && field.localName !== "select" && style.visibility === "visible";
    if (standsIn) this.#control(field, roleOf(field));
    else if (!field && takesClicks(label) && this.#control(label, "clickable")) return;
    const mute = (shown || standsIn) && !this.plan.verbatim && (label.textContent ?? "").length < 300 ? 1 : 0;
    this.#muted += mute;
    this.#children(label, style, false);
    this.#muted -= mute;
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style */
  #frame(element, style) {
    const box = element.getBoundingClientRect();
    if (style.visibility !== "visible" || box.width < 8 || box.height < 8) return;
    this.#flush();
    const title = defuse(clip(tidy(element.getAttribute("title") ?? ""), 80));
    const header = `[e${refFor(element, "frame", "")} frame${title && ` ${title}`}]`;
    this.#emit(
      `${FRAME_MARK}${frameIds.get(element) ?? ""} ${header}`,
      { node: element, skip: 0 },
      box.top,
      box.bottom,
    );
  }

  /** Writes a control, and returns whether that covers its content. @param {Element} element @param {string} role */
  #control(element, role) {
    const { verbatim, root, limit } = this.plan;
    const printed = printControl(element, role, {
      verbatim,
      whole: verbatim || element === root,
      allOptions: limit > 1e6,
    });
    if (!printed) return false;
    if (printed.secret) this.secrets.push(printed.secret);
    this.#write(printed.text, element);
    return printed.complete;
  }
}
