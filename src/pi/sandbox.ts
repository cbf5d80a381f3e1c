// Whether Pi's tools are confined, the footer that says so, and the /sandbox commands.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { bashOperations } from "./bash.ts";
import { type Call, messageOf } from "./bridge.ts";
import { tell } from "./dialogs.ts";
import { inMachine, release } from "./machine.ts";
import { forThisPi } from "./program.ts";
import { shareSavedFiles } from "./saved.ts";
import { replaceTools } from "./tools.ts";

interface State {
  enabled: boolean;
  user_shell: boolean;
  problem?: string;
}

export function addSandbox(pi: ExtensionAPI) {
  let state: State = { enabled: true, user_shell: true };
  /** The user's word, by flag or command, which beats the config's. It outlasts a reload. */
  const user = forThisPi<{ chosen?: boolean; hasSession?: boolean }>("choice", () => ({}));
  /** A subagent's session starts up later in the same process, and shares machine and choice. */
  let isUsers = false;
  const isOn = () => user.chosen ?? state.enabled;
  const summary = () => `Sandbox: ${!isOn() ? "off" : state.problem ? "refusing commands" : "on"}`;

  const warned = new Set<string>();
  function warnOnce(ctx: ExtensionContext, text: string) {
    if (!warned.has(text)) tell(ctx, text, "warning");
    warned.add(text);
  }

  const warner = (ctx: ExtensionContext) => (bytes: Buffer) =>
    warnOnce(ctx, bytes.toString().trim());

  async function refresh(ctx: ExtensionContext) {
    const onPrint = warner(ctx);
    if (user.chosen !== false) {
      state = await inMachine<State>({ operation: "state" }, { ctx, quiet: true, onPrint }).catch(
        (error) => ({ enabled: true, user_shell: true, problem: messageOf(error) }),
      );
    }
    ctx.ui.setStatus("sandbox", summary());
    if (isOn() && state.problem) warnOnce(ctx, state.problem);
  }

  async function report(request: Call, ctx: ExtensionContext, heading = "") {
    try {
      tell(ctx, heading + (await inMachine<{ text: string }>(request, { ctx })).text, "info");
    } catch (error) {
      tell(ctx, heading + messageOf(error), "error");
    }
  }

  async function choose(on: boolean, ctx: ExtensionContext) {
    user.chosen = on;
    await refresh(ctx);
    tell(ctx, summary(), on ? "info" : "warning");
  }

  pi.registerFlag("no-sandbox", {
    type: "boolean",
    default: false,
    description: "Run commands and file tools outside pcsh",
  });
  pi.registerCommand("sandbox", {
    description: "Show the sandbox's config files and rules",
    async handler(_line, ctx) {
      await refresh(ctx);
      await report({ operation: "rules" }, ctx, `${summary()}\n\n`);
    },
  });
  pi.registerCommand("sandbox-allow", {
    description: "Allow a domain or a path: domain|read|write TARGET",
    handler: (line, ctx) => report({ operation: "allow", line }, ctx),
  });
  pi.registerCommand("sandbox-enable", {
    description: "Turn the sandbox on for this session",
    handler: (_line, ctx) => choose(true, ctx),
  });
  pi.registerCommand("sandbox-disable", {
    description: "Turn the sandbox off for this session",
    handler: (_line, ctx) => choose(false, ctx),
  });
  pi.registerShortcut("alt+s", {
    description: "Turn the sandbox on or off",
    handler: (ctx) => choose(!isOn(), ctx),
  });

  // Nothing runs unconfined on the word of a config that has changed since.
  pi.on("tool_call", (_event, ctx) => (isOn() ? undefined : refresh(ctx)));
  replaceTools(pi, isOn, warner);
  shareSavedFiles(pi, isOn, warner);
  pi.on("user_bash", async (_event, ctx) => {
    const isConfined = () => isOn() && state.user_shell;
    if (!isConfined() || state.problem) await refresh(ctx);
    return isConfined() ? { operations: bashOperations(ctx, pi.getSettings()) } : undefined;
  });
  pi.on("session_start", (event, ctx) => {
    isUsers ||= event.reason !== "startup" || !user.hasSession;
    user.hasSession = true;
    // A fork carries the conversation on, and must not leave the sandbox unnoticed.
    const keepsChoice = event.reason === "reload" || (event.reason === "fork" && user.chosen);
    if (isUsers && !keepsChoice) user.chosen = pi.getFlag("no-sandbox") ? false : undefined;
    return refresh(ctx);
  });
  pi.on("before_agent_start", (_event, ctx) => refresh(ctx));
  pi.on("tool_execution_end", (_event, ctx) => (state.problem ? refresh(ctx) : undefined));
  pi.on("session_shutdown", async (event) => {
    if (!isUsers || event.reason !== "quit") return;
    user.hasSession = false;
    await release();
  });
}
