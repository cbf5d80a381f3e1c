// Pi saves long output and pasted images in the host's /tmp, and has the model read them there.

import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Warner } from "./bridge.ts";
import { inMachine } from "./machine.ts";

const PASTED = /pi-clipboard-[0-9a-f-]{36}\.[a-z]+/g;

// As JSON a byte can take six characters, and a string holds about 500 million.
const MAX_BYTES = 64 * 1000 * 1000;

async function readUnlessHuge(path: string): Promise<string> {
  const file = await open(path, constants.O_NOFOLLOW);
  try {
    if ((await file.stat()).size > MAX_BYTES) throw new Error("too large");
    return await file.readFile("latin1");
  } finally {
    await file.close();
  }
}

/** Copies each such file to the machine's /tmp before the model's next call. */
export function shareSavedFiles(pi: ExtensionAPI, isOn: () => boolean, warner: Warner) {
  const saved = new Map<string, "new" | "shared">();
  const note = (path?: string) => {
    // An old session or another extension could name any file of the host's.
    const name = basename(path ?? "");
    if (path === join(tmpdir(), name) && name.startsWith("pi-") && !saved.has(path))
      saved.set(path, "new");
  };
  const noteOutput = (holder: unknown) =>
    note((holder as { fullOutputPath?: string } | undefined)?.fullOutputPath);

  pi.on("tool_execution_update", (event) => noteOutput(event.partialResult?.details));
  pi.on("tool_execution_end", (event) => noteOutput(event.result?.details));
  pi.on("input", (event) => {
    for (const name of event.text.match(PASTED) ?? []) note(join(tmpdir(), name));
  });
  pi.on("before_agent_start", (_event, ctx) => {
    for (const entry of ctx.sessionManager.getBranch()) {
      const message = entry.type === "message" ? entry.message : undefined;
      if (message?.role === "bashExecution" && !message.excludeFromContext) noteOutput(message);
    }
  });
  pi.on("turn_start", async (_event, ctx) => {
    for (const [path, state] of saved) {
      if (state === "shared" || !isOn()) continue;
      saved.set(path, "shared");
      const options = { ctx, quiet: true, onPrint: warner(ctx) };
      await readUnlessHuge(path)
        .then((latin1) => inMachine({ operation: "copy", path, latin1 }, options))
        .catch(() => undefined);
    }
  });
}
