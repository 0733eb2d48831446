// What the tests do from a page of the extension: look at the browser, and act as its user.

const extensionActions = {
  /** @type {(name: string, args: unknown) => Promise<unknown>} */
  ask: (name, args) => chrome.runtime.sendMessage({ name, args }),
  view: async () => (await chrome.storage.session.get("view")).view,
  badge: () => chrome.action.getBadgeText({}),
  ruleCount: async () => (await chrome.declarativeNetRequest.getSessionRules()).length,
  /** @type {(tabId: number, url: string) => Promise<string | undefined>} */
  verdict: async (tabId, url) => {
    const { matchedRules } = await chrome.declarativeNetRequest.testMatchOutcome({ tabId, url, type: "main_frame" });
    const rules = await chrome.declarativeNetRequest.getSessionRules();
    return rules.find((rule) => rule.id === matchedRules[0]?.ruleId)?.action.type;
  },
  activeTab: async () => (await chrome.tabs.query({ active: true, windowType: "normal" }))[0].id,
  tabIDs: async () => (await chrome.tabs.query({})).map((tab) => tab.id),
  /** @type {(id: number) => Promise<string>} */
  groupTitle: async (id) => {
    const { groupId } = await chrome.tabs.get(id);
    return groupId < 0 ? "" : ((await chrome.tabGroups.get(groupId)).title ?? "");
  },
  // An extension's pages share its debugger sessions.
  attachedTabs: async () => {
    const ids = (await chrome.tabs.query({})).map((tab) => tab.id);
    /** @param {number | undefined} tabId */
    const answers = (tabId) =>
      chrome.debugger.sendCommand({ tabId }, "Page.getNavigationHistory").then(
        () => true,
        (error) => !error.message.includes("Debugger is not attached"),
      );
    const attached = await Promise.all(ids.map(answers));
    return ids.filter((_, index) => attached[index]);
  },
  /** @type {(id: number) => Promise<void>} */
  closeTab: (id) => chrome.tabs.remove(id),
  /** @type {(id: number) => Promise<void>} */
  dragOut: (id) => chrome.tabs.ungroup(id),
  /** @type {(id: number, url: string) => Promise<void>} */
  goTo: async (id, url) => void (await chrome.tabs.update(id, { url })),
  /** @type {(count: number, url: string) => Promise<void>} */
  openTabs: async (count, url) => {
    for (let n = 0; n < count; n++) {
      const { id } = await chrome.tabs.create({ url, active: false });
      if (n % 10 !== 0) await chrome.tabs.discard(id);
    }
  },
};
Object.assign(globalThis, { actions: extensionActions });
