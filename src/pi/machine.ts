// The machine that lasts as long as this Pi. The bridge that holds it sees Pi end, however it does.

import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import { type Bridge, type Call, type CallOptions, call, open } from "./bridge.ts";
import { forThisPi } from "./program.ts";

interface Lease {
  machine: string;
  holder?: Bridge<unknown>;
  held?: Promise<unknown>;
}

const lease = forThisPi<Lease>("lease", () => ({
  machine: `pi-${randomBytes(3).toString("hex")}`,
}));

function keepPiAlive({ child }: Bridge<unknown>, keep: boolean) {
  for (const handle of [child, ...(child.stdio as (Socket | null)[])]) {
    handle?.[keep ? "ref" : "unref"]();
  }
}

function hold(): Promise<unknown> {
  const { promise, resolve, reject } = Promise.withResolvers();
  const holder = open({ operation: "hold", machine: lease.machine }, { onProgress: resolve });
  lease.holder = holder;
  holder.result.catch((error) => {
    reject(error);
    // A holder that was killed could not remove the machine.
    const swept = call({ operation: "sweep" }).catch(() => undefined);
    lease.holder = undefined;
    lease.held = swept.then(() => (lease.held = undefined));
  });
  return promise.then(() => keepPiAlive(holder, false));
}

export async function inMachine<Result>(request: Call, options: CallOptions): Promise<Result> {
  await lease.held;
  lease.held ??= hold();
  await lease.held;
  return call<Result>({ ...request, machine: lease.machine }, options);
}

export async function release(): Promise<void> {
  const { holder } = lease;
  if (!holder) return;
  keepPiAlive(holder, true);
  holder.cancel();
  await holder.result.catch(() => undefined);
  lease.holder = lease.held = undefined;
}
