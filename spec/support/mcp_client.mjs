// The official MCP client, driven by lines of JSON: mcp_client.mjs SDK_FOLDER CAPABILITIES SERVER...
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [folder, capabilities, command, ...args] = process.argv.slice(2);
const sdk = (name) => createRequire(`${folder}/`)(`@modelcontextprotocol/sdk/${name}.js`);
const { Client } = sdk("client/index");
const { StdioClientTransport } = sdk("client/stdio");
const { ElicitRequestSchema, ToolListChangedNotificationSchema } = sdk("types");

const say = (message) => console.log(JSON.stringify(message));
const client = new Client(
  { name: "spec", version: "1" },
  { capabilities: JSON.parse(capabilities) },
);
const aborts = new Map();
let answerForm;

client.onerror = (error) => say({ event: "error", message: error.message });
client.setNotificationHandler(ToolListChangedNotificationSchema, () => say({ event: "changed" }));
if (JSON.parse(capabilities).elicitation) {
  client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => {
    say({ event: "form", ...params });
    signal.addEventListener("abort", () => say({ event: "withdrawn" }));
    return new Promise((resolve) => {
      answerForm = resolve;
    });
  });
}
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
// From here on, the client checks each result against the tool's output schema.
say({ event: "ready", server: client.getServerVersion(), ...(await client.listTools()) });

function perform({ id, call, progress, timeout }) {
  aborts.set(id, new AbortController());
  const options = {
    signal: aborts.get(id).signal,
    timeout,
    resetTimeoutOnProgress: true,
    onprogress: progress && ((report) => say({ event: "progress", ...report })),
  };
  const params = { name: "container_sandbox", arguments: call };
  return call ? client.callTool(params, undefined, options) : client.listTools();
}

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  if (order.form) answerForm(order.form);
  else if (order.cancel) aborts.get(order.cancel).abort();
  else {
    perform(order).then(
      (result) => say({ id: order.id, result }),
      (error) => say({ id: order.id, error: error.message }),
    );
  }
}
await client.close();
