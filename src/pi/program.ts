// Finds pcsh, once for each Pi.

import { accessSync, constants, openSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

const MISSING =
  "pcsh: the program pcsh is not on PATH, so nothing can run in a sandbox; " +
  "run `make && sudo make install` in pcsh's source folder";

/** A value that outlasts this module, which Pi loads again for each session. */
export function forThisPi<Value>(name: string, make: () => Value): Value {
  const kept = globalThis as Record<symbol, Value | undefined>;
  const key = Symbol.for(`pcsh.${name}`);
  kept[key] ??= make();
  return kept[key];
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The file is held open, so that no other that a sandbox puts on PATH is run in its place. */
export function program(): string {
  return forThisPi("program", () => {
    const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
    const file = folders.map((folder) => join(folder, "pcsh")).find(isProgram);
    if (!file) throw new Error(MISSING);
    return process.platform === "linux" ? `/proc/${process.pid}/fd/${openSync(file, "r")}` : file;
  });
}
