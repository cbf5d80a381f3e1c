// Calls pcsh. Each call is one `pcsh --bridge`; lua/pcsh/agent/bridge.lua has the protocol.

import { type ChildProcess, spawn } from "node:child_process";
import { realpathSync } from "node:fs";
import type { Socket } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { type Question, show } from "./dialogs.ts";
import { forThisPi, program } from "./program.ts";

export interface Call {
  operation: string;
  [field: string]: unknown;
}

export interface CallOptions {
  ctx?: ExtensionContext;
  /** Puts no questions to the user. */
  quiet?: boolean;
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
  onOutput?: (bytes: Buffer) => void;
  onProgress?: (message: string) => void;
  /** Gets what pcsh itself prints. */
  onPrint?: (bytes: Buffer) => void;
}

/** Gives an `onPrint` that tells the user. */
export type Warner = (ctx: ExtensionContext) => CallOptions["onPrint"];

interface Event<Result> {
  output?: string;
  progress?: string;
  question?: Question;
  withdraw?: boolean;
  result?: Result;
  failure?: { code: string; message: string };
}

export interface Bridge<Result> {
  child: ChildProcess;
  cancel(): void;
  result: Promise<Result>;
}

/** On macOS pcsh has no file policy, and a sandbox.json stays pi-sandbox's to honour. */
export const CONFINES = process.platform !== "darwin";

// A command's background child may hold pcsh's streams open for good.
const DRAIN_MS = 100;
const KEPT_ERRORS = 2000;

/** Where the folder led when Pi first used it. The bridge enters that, and follows no new link. */
function firstSeen(folder: string): string {
  return forThisPi(`folder.${folder}`, () => realpathSync(folder));
}

function launch({ env }: CallOptions): ChildProcess {
  // Pi keeps the rg and fd that it downloads here.
  const PATH = [join(getAgentDir(), "bin"), process.env.PATH].join(delimiter);
  return spawn(program(), ["--bridge"], {
    argv0: "pcsh",
    env: env ?? { ...process.env, PATH },
    stdio: ["ignore", "pipe", "pipe", "pipe", "pipe"],
    detached: true,
  });
}

function ended(child: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    child.once("error", (error) => reject(new Error(`pcsh: cannot start: ${error.message}`)));
    child.once("close", () => resolve());
    child.once("exit", () => setTimeout(resolve, DRAIN_MS).unref());
  });
}

export function open<Result>(request: Call, options: CallOptions): Bridge<Result> {
  const { ctx, signal } = options;
  const folder = ctx && firstSeen(ctx.cwd);
  const child = launch(options);
  const [input, output] = child.stdio.slice(3) as [Socket, Socket];
  const over = new AbortController();
  const cancel = () => {
    over.abort();
    input.end();
  };
  const send = (message: object) => input.writable && input.write(`${encode(message)}\n`);
  input.on("error", cancel).resume();
  signal?.addEventListener("abort", cancel, { signal: over.signal });

  let errors = "";
  child.stdout?.on("data", (bytes: Buffer) => options.onPrint?.(bytes));
  child.stderr?.on("data", (bytes: Buffer) => {
    errors = (errors + bytes).slice(-KEPT_ERRORS);
    options.onPrint?.(bytes);
  });
  const last = new Promise<Event<Result>>((resolve) => {
    let asking = new AbortController();
    const lines = createInterface({ input: output.setEncoding("latin1") });
    lines.on("error", cancel).on("close", () => resolve({}));
    lines.on("line", (line) => {
      const event: Event<Result> = parse(line);
      if (event.output) options.onOutput?.(Buffer.from(event.output, "latin1"));
      if (event.progress) options.onProgress?.(event.progress);
      if (event.result || event.failure) resolve(event);
      if (event.withdraw) asking.abort();
      if (event.question && ctx) {
        asking = new AbortController();
        const unneeded = AbortSignal.any([over.signal, asking.signal]);
        void show(event.question, ctx, unneeded).then((answer) => send({ answer }));
      }
    });
  });
  const can_ask = ctx?.hasUI === true && !options.quiet;
  send({ ...request, folder, can_ask, replaces_pi_sandbox: CONFINES });

  const result = Promise.all([last, ended(child)]).then(([event]) => {
    if (signal?.aborted) throw new Error("aborted");
    if (event.result) return event.result;
    if (event.failure?.code === "file_error") throw new Error(event.failure.message);
    if (event.failure) {
      throw new Error(`pcsh: ${event.failure.message}`, { cause: event.failure });
    }
    throw new Error(errors.trim() || "pcsh: ended without an answer");
  });
  return { child, cancel, result: result.finally(cancel) };
}

export async function call<Result>(request: Call, options: CallOptions = {}): Promise<Result> {
  if (options.signal?.aborted) throw new Error("aborted");
  return open<Result>(request, options).result;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Half of a surrogate pair is not UTF-8. */
function encode(message: object): string {
  return JSON.stringify(message, (_, item) =>
    typeof item === "string" ? item.toWellFormed() : item,
  );
}

/** A line of output is Latin-1, and any other is UTF-8. */
function parse(line: string): object {
  try {
    return JSON.parse(line.startsWith('{"output"') ? line : Buffer.from(line, "latin1").toString());
  } catch {
    // The last line of a pcsh that was killed may be cut short.
    return {};
  }
}
