// The entry to the page's own world. A page can tamper with all of it, so nothing
// here is a boundary: the Fetch gate and the extension's rules are.
import { begin, settle, win } from "./causes.js";
import { parking } from "./parking.js";

Object.defineProperty(win, "__chaperonePage", { value: { begin, settle, ...parking } });
