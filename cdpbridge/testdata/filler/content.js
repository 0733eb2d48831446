// Shows a frame of this extension while the page asks for it, as a password manager does on focus.

const menu = Object.assign(document.createElement("iframe"), { src: chrome.runtime.getURL("menu.txt") });
addEventListener("show-menu", () => document.body.append(menu));
addEventListener("hide-menu", () => menu.remove());
