// What a person does in a tab by hand, past the guard.

/** @type {(name: string) => Promise<HTMLElement>} */
const control = async (name) => {
  if (document.readyState !== "complete") await new Promise((loaded) => addEventListener("load", loaded));
  /** @type {NodeListOf<HTMLElement>} */
  const all = document.querySelectorAll("a,button,input,textarea");
  const found = [...all].find((element) => (element.ariaLabel ?? element.textContent) === name);
  if (!found) throw new Error(`no control is named ${name}`);
  return found;
};

Object.assign(globalThis, {
  person: {
    /** @type {(name: string) => Promise<void>} */
    click: async (name) => (await control(name)).click(),
    /** @type {(name: string) => Promise<boolean>} */
    hover: async (name) => (await control(name)).dispatchEvent(new MouseEvent("mouseover")),
    /** @type {(name: string, text: string) => Promise<boolean>} */
    type: async (name, text) => {
      (await control(name)).focus();
      return document.execCommand("insertText", false, text);
    },
  },
});
