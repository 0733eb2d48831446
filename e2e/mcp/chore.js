// An outside client, on the official TypeScript SDK. It saves a note, and prints what it saw as JSON.
// Usage: node chore.js SITE stdio COMMAND ARG...  |  node chore.js SITE http URL TOKEN
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

const [site, kind, first, ...rest] = process.argv.slice(2);
const transport =
  kind === "stdio"
    ? new StdioClientTransport({ command: first, args: rest, env: process.env })
    : new StreamableHTTPClientTransport(new URL(first), {
        requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
      });
const client = new Client({ name: "typescript-client", version: "1.0.0" });
await client.connect(transport);

let progress = 0;

/**
 * Uses a tool, and repeats the call for as long as it says to.
 * @param {string} name
 * @param {Record<string, unknown>} args
 * @returns {Promise<string>}
 */
async function use(name, args) {
  for (;;) {
    const result = await client.callTool({ name, arguments: args }, undefined, { onprogress: () => progress++ });
    const text = result.content.map((part) => part.text).join("\n");
    if (result.structuredContent?.approval_id) console.error(`waiting for ${result.structuredContent.approval_id}`);
    if (!text.includes("Repeat this exact call")) return text;
  }
}

const { tools } = await client.listTools();
const page = await use("browser_navigate", { url: site });
await use("browser_type", { target: page.match(/\[(e\d+) textbox/)[1], text: "bread" });
const result = await use("browser_click", { target: page.match(/\[(e\d+) button "?Save note/)[1] });
console.log(JSON.stringify({ tools: tools.length, tokens: countTokens(JSON.stringify(tools)), progress, result }));
await transport.terminateSession?.();
await client.close();
