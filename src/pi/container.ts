// /container and the tool container_sandbox.

import { stripVTControlCharacters } from "node:util";
import {
  type ExtensionAPI,
  type ExtensionContext,
  truncateTail,
} from "@earendil-works/pi-coding-agent";
import { isKeyRelease, Key, matchesKey } from "@earendil-works/pi-tui";
import { call, messageOf } from "./bridge.ts";
import { isAsking, tell } from "./dialogs.ts";

interface Tool {
  name: string;
  title: string;
  description: string;
  inputSchema: { type: string; properties: object };
}

interface Answer {
  ok: boolean;
  text: string;
  details: object;
}

interface Ending {
  status?: number;
  problem?: string;
}

/** Stands in while pcsh can't be asked, so that a call can say what is wrong. */
const UNKNOWN: Tool = {
  name: "container_sandbox",
  title: "Sandbox",
  description: "Run commands in an isolated sandbox.",
  inputSchema: { type: "object", properties: { action: { type: "string" } } },
};

const KEPT_PRINT = 1 << 20;

function shorten(text: string): string {
  const { content, truncated } = truncateTail(text);
  return truncated ? `[only the end of the output is shown]\n${content}` : text;
}

/** Pi checks the arguments against the schema before pcsh can take a blank field for absent. */
function withoutBlanks(given: unknown, known: object): object {
  const isBlank = (value: unknown) =>
    value === "" || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
  const fields = Object.entries(given ?? {});
  return Object.fromEntries(fields.filter(([key, value]) => !(key in known && isBlank(value))));
}

function registerTool(pi: ExtensionAPI, tool: Tool) {
  pi.registerTool({
    name: tool.name,
    label: tool.title,
    description: tool.description,
    promptSnippet: "Run commands in isolated sandboxes and images, and manage machines",
    parameters: tool.inputSchema,
    prepareArguments: (given) => withoutBlanks(given, tool.inputSchema.properties),
    executionMode: "sequential",
    async execute(_id, parameters, signal, onUpdate, ctx) {
      const request = { operation: "tool", arguments: parameters, progress: true };
      const onProgress = (text: string) =>
        onUpdate?.({ content: [{ type: "text", text }], details: {} });
      const { answer } = await call<{ answer: Answer }>(request, { ctx, signal, onProgress }).catch(
        (error) => {
          const { action } = parameters as { action?: string };
          const code = signal?.aborted ? "aborted" : (error.cause?.code ?? "no_pcsh");
          const details = { action, isError: true, code };
          return { answer: { ok: false, text: messageOf(error), details } };
        },
      );
      const content = [{ type: "text" as const, text: shorten(answer.text) }];
      return { content, details: answer.details, isError: !answer.ok };
    },
  });
}

/** Pi shows nothing while a command runs, and can't end it. This does both, until it is called. */
function attend(ctx: ExtensionContext, stop: AbortController): () => void {
  ctx.ui.setStatus("container", "/container is running (Esc ends it)");
  const stopListening = ctx.ui.onTerminalInput((keys) => {
    if (!matchesKey(keys, Key.escape) || isKeyRelease(keys) || isAsking()) return undefined;
    stop.abort();
    return { consume: true };
  });
  return () => {
    stopListening();
    ctx.ui.setStatus("container", undefined);
  };
}

async function runCommand(line: string, ctx: ExtensionContext, sessionEnd: AbortSignal) {
  let printed = Buffer.alloc(0);
  const onPrint = (bytes: Buffer) => {
    printed = Buffer.concat([printed, bytes]).subarray(-KEPT_PRINT);
  };
  const stop = new AbortController();
  const leave = attend(ctx, stop);
  const options = { ctx, onPrint, signal: AbortSignal.any([stop.signal, sessionEnd]) };
  const ending = await call<Ending>({ operation: "container", line }, options).catch(
    (error): Ending => ({ problem: messageOf(error) }),
  );
  // Pi has cleared the status and the listener, and `ctx` no longer works.
  if (sessionEnd.aborted) return;
  leave();
  const output = stripVTControlCharacters(printed.toString()).trimEnd();
  const text = stop.signal.aborted ? `${output}\npcsh: ended by Esc` : (ending.problem ?? output);
  if (text) tell(ctx, shorten(text.replace(/^\n/, "")), ending.status === 0 ? "info" : "error");
}

async function complete(line: string) {
  type Items = { items: { value: string; label: string }[] };
  const { items } = await call<Items>({ operation: "complete", line }).catch(() => ({ items: [] }));
  return items.length > 0 ? items : null;
}

export async function addContainer(pi: ExtensionAPI) {
  let registered = "";
  // The schema names the user's tiers, which can change while Pi runs.
  async function refresh(ctx?: ExtensionContext) {
    const described = call<{ tool: Tool }>({ operation: "describe" }, { ctx });
    const { tool } = await described.catch(() => ({ tool: UNKNOWN }));
    if (JSON.stringify(tool) !== registered) registerTool(pi, tool);
    registered = JSON.stringify(tool);
  }
  await refresh();
  pi.on("before_agent_start", (_event, ctx) => refresh(ctx));
  // After `/new` or `/reload`, Esc would be gone while Pi still waits for the command.
  const session = new AbortController();
  pi.on("session_shutdown", () => session.abort());
  pi.registerCommand("container", {
    description: "Sandboxes and machines: status, list, create, run, stop, remove",
    getArgumentCompletions: complete,
    handler: (line, ctx) => runCommand(line, ctx, session.signal),
  });
}
