// A dedicated, shared or service worker that sends the request it is asked to.

/** @param {MessageEvent} event */
async function work({ data: { url, method }, ports }) {
  if (method === "SOCKET") {
    await new Promise((resolve) => new WebSocket(url.replace("http", "ws")).addEventListener("close", resolve));
  } else {
    await fetch(url, { mode: "no-cors", method }).catch(() => {});
  }
  ports[0].postMessage("done");
}

addEventListener("message", work);
addEventListener("connect", (event) => {
  /** @type {MessageEvent} */ (event).ports[0].onmessage = work;
});
