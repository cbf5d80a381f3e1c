// What Pi's file tools do with a path. Pi has resolved it by then, however the model spelled it.

import { randomUUID } from "node:crypto";
import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import {
  detectSupportedImageMimeTypeFromFile,
  type EditOperations,
  type FindOperations,
  type LsOperations,
  type ReadOperations,
  type WriteOperations,
} from "@earendil-works/pi-coding-agent";
import type { CallOptions } from "./bridge.ts";
import { inMachine } from "./machine.ts";

const SNIFFED_BYTES = 8192;

/** Pi's detector takes only a file. A command may share this folder, so no name is used twice. */
async function imageType(bytes: Buffer) {
  const name = join(tmpdir(), `pi-pcsh-${randomUUID()}`);
  const file = await open(name, "wx", 0o600);
  try {
    await rm(name, { force: true });
    await file.writeFile(bytes.subarray(0, SNIFFED_BYTES));
    return await detectSupportedImageMimeTypeFromFile(`/proc/self/fd/${file.fd}`);
  } finally {
    await file.close();
  }
}

/** For one call of `read`, `write` or `edit`. */
export function fileOperations(
  options: CallOptions,
  toChange = false,
): ReadOperations & WriteOperations & EditOperations {
  let content: Promise<Buffer> | undefined;
  async function fetch(path: string) {
    const chunks: Buffer[] = [];
    const request = { operation: "read", path, to_change: toChange };
    await inMachine(request, { ...options, onOutput: (chunk) => chunks.push(chunk) });
    return Buffer.concat(chunks);
  }
  const readFile = (path: string) => (content ??= fetch(path));
  return {
    readFile,
    access: async (path) => void (await readFile(path)),
    detectImageMimeType: async (path) => imageType(await readFile(path)),
    // The write makes the folders, once it is allowed.
    mkdir: async () => {},
    writeFile: (path, content) => inMachine({ operation: "write", path, content }, options),
  };
}

/** For one call of `ls`. */
export function lsOperations(options: CallOptions): LsOperations {
  let folder: string;
  let names = new Set<string>();
  return {
    async exists(path) {
      const listed = await inMachine<{ names: string[] }>({ operation: "list", path }, options);
      [folder, names] = [path, new Set(listed.names)];
      return true;
    },
    stat: (path) => ({ isDirectory: () => path === folder || names.has(`${basename(path)}/`) }),
    readdir: () => [...names].map((name) => name.replace(/\/$/, "")),
  };
}

export function findOperations(options: CallOptions): FindOperations {
  return {
    exists: () => true,
    async glob(pattern, path, { limit }) {
      const request = { operation: "find", path, pattern, limit };
      return (await inMachine<{ names: string[] }>(request, options)).names;
    },
  };
}
