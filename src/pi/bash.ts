// Pi's `bash` tool and `!` commands, in the machine.

import { constants } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import {
  type BashOperations,
  type ExtensionAPI,
  type ExtensionContext,
  getShellConfig,
} from "@earendil-works/pi-coding-agent";
import { messageOf } from "./bridge.ts";
import { inMachine } from "./machine.ts";

const REFUSED = 125;

interface Ending {
  exit_code: number;
  timed_out: boolean;
}

export type Settings = ReturnType<ExtensionAPI["getSettings"]>;

export function shellPathOf(settings?: Settings): string | undefined {
  return settings?.shellPath?.replace(/^~(?=\/)/, homedir);
}

export function bashOperations(ctx: ExtensionContext, settings?: Settings): BashOperations {
  return {
    async exec(line, _cwd, { onData, signal, timeout, env }) {
      const { shell, args } = getShellConfig(shellPathOf(settings));
      const request = { operation: "bash", command: [shell, ...args, line], timeout };
      let ending: Ending;
      try {
        ending = await inMachine(request, { ctx, signal, env, onOutput: onData });
      } catch (error) {
        if (signal?.aborted) throw error;
        onData(Buffer.from(`${messageOf(error)}\n`));
        return { exitCode: REFUSED };
      }
      if (ending.timed_out) throw new Error(`timeout:${timeout}`);
      return { exitCode: ending.exit_code };
    },
  };
}

/**
 * Pi saves long output in the host's /tmp, and tells the model to read it there. This copies each
 * such file to the machine's /tmp before the model's next call.
 */
export function shareLongOutput(pi: ExtensionAPI, isOn: () => boolean) {
  const saved = new Map<string, "new" | "shared">();
  const note = (holder: unknown) => {
    const path = (holder as { fullOutputPath?: string } | undefined)?.fullOutputPath;
    if (path && !saved.has(path)) saved.set(path, "new");
  };
  pi.on("tool_execution_update", (event) => {
    if (event.toolName === "bash") note(event.partialResult?.details);
  });
  pi.on("tool_execution_end", (event) => {
    if (event.toolName === "bash") note(event.result?.details);
  });
  pi.on("before_agent_start", (_event, ctx) => {
    for (const entry of ctx.sessionManager.getBranch()) {
      const message = entry.type === "message" ? entry.message : undefined;
      if (message?.role === "bashExecution" && !message.excludeFromContext) note(message);
    }
  });
  pi.on("turn_start", async (_event, ctx) => {
    for (const [path, state] of saved) {
      if (state === "shared" || !isOn()) continue;
      saved.set(path, "shared");
      await readFile(path, { encoding: "utf8", flag: constants.O_NOFOLLOW })
        .then((content) => inMachine({ operation: "write", path, content }, { ctx, quiet: true }))
        .catch(() => undefined);
    }
  });
}
