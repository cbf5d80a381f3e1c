// Pi's `bash` tool and `!` commands, in the machine.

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
