// Pi's `grep` always searches on the host, so this one lays out what pcsh found in the machine.

import { basename } from "node:path";
import {
  createLsToolDefinition,
  DEFAULT_MAX_BYTES,
  formatSize,
  type GrepToolDetails,
  type GrepToolInput,
  truncateHead,
  truncateLine,
} from "@earendil-works/pi-coding-agent";
import type { CallOptions } from "./bridge.ts";
import { inMachine } from "./machine.ts";

interface Data {
  text?: string;
  bytes?: string;
}

interface Found {
  rows: { file: Data; line: Data; number: number; match: boolean }[];
  limit: number;
  more?: boolean;
}

const decode = (data: Data) => data.text ?? Buffer.from(data.bytes ?? "", "base64").toString();

/** Pi doesn't export its resolver, but `ls` hands its operations what that made. */
async function resolveAsPi(path: string | undefined, cwd: string): Promise<string> {
  let resolved = cwd;
  const exists = (absolute: string) => {
    resolved = absolute;
    return true;
  };
  const operations = { exists, stat: () => ({ isDirectory: () => true }), readdir: () => [] };
  const ls = createLsToolDefinition(cwd, { operations });
  await ls.execute("", { path }, undefined, undefined, undefined as never);
  return resolved;
}

export async function grep(input: GrepToolInput, cwd: string, options: CallOptions) {
  const path = await resolveAsPi(input.path, cwd);
  const { pattern, glob, ignoreCase, literal, context, limit } = input;
  const request = { operation: "grep", path, pattern, glob, ignoreCase, literal, context, limit };
  const found = await inMachine<Found>(request, options);
  const details: GrepToolDetails = {};
  const lines = found.rows.map(({ file, line, number, match }) => {
    const name = decode(file).startsWith("./") ? decode(file).slice(2) : basename(decode(file));
    const { text, wasTruncated } = truncateLine(decode(line).replace(/\r?\n?$/, ""));
    if (wasTruncated) details.linesTruncated = true;
    return match ? `${name}:${number}: ${text}` : `${name}-${number}- ${text}`;
  });
  const truncation = truncateHead(lines.join("\n"), { maxLines: Number.MAX_SAFE_INTEGER });
  if (truncation.truncated) details.truncation = truncation;
  if (found.more) details.matchLimitReached = found.limit;
  const notices = [
    found.more && `There are more than ${found.limit} matches; raise limit, or narrow the pattern`,
    truncation.truncated && `The output was cut at ${formatSize(DEFAULT_MAX_BYTES)}`,
    details.linesTruncated && "Long lines were cut; use read to see them whole",
  ].filter(Boolean);
  const notice = notices.length > 0 ? `\n\n[${notices.join(". ")}]` : "";
  const text = (truncation.content || "No matches found") + notice;
  return { content: [{ type: "text" as const, text }], details: notice ? details : undefined };
}
