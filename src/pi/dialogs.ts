// Shows pcsh's questions in Pi's dialogs, one at a time.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

export interface Question {
  kind: "confirm" | "select" | "input";
  message: string;
  choices?: { value: string; label: string }[];
  placeholder?: string;
  timeout_ms: number;
}

type Answer = string | boolean | undefined;

// Node takes a longer delay for 1 ms.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

let turn: Promise<unknown> = Promise.resolve();
const pending = new Map<string, { owner: AbortSignal; answer: Promise<Answer> }>();

async function ask(question: Question, { ui, mode }: ExtensionContext, signal: AbortSignal) {
  const { kind, message, choices = [] } = question;
  const options = { signal, timeout: Math.min(question.timeout_ms, MAX_TIMEOUT_MS) || undefined };
  if (signal.aborted) return undefined;
  // A dialog can open while the user types, so an Enter that was meant for the editor must refuse.
  const mayBeTyping = mode === "tui";
  if (kind === "confirm" && mayBeTyping) {
    const label = await ui.select(`pcsh\n${message}`, ["No", "Yes"], options);
    return label === undefined ? undefined : label === "Yes";
  }
  if (kind === "confirm") return ui.confirm("pcsh", message, options);
  if (kind === "input") return ui.input(message, question.placeholder, options);
  const rank = ({ value }: { value: string }) => (mayBeTyping && value === "no" ? 0 : 1);
  const labels = choices.toSorted((a, b) => rank(a) - rank(b)).map((choice) => choice.label);
  const label = await ui.select(message, labels, options);
  return choices.find((choice) => choice.label === label)?.value;
}

/** Calls that wait side by side with the same question share one dialog. */
export async function show(question: Question, ctx: ExtensionContext, signal: AbortSignal) {
  const key = JSON.stringify(question);
  while (!signal.aborted) {
    const dialog = pending.get(key) ?? {
      owner: signal,
      answer: turn
        .then(() => ask(question, ctx, signal))
        .catch(() => undefined)
        .finally(() => pending.delete(key)),
    };
    pending.set(key, dialog);
    turn = Promise.all([turn, dialog.answer]);
    const answer = await dialog.answer;
    // A dialog that went with the call that opened it has not been answered.
    if (answer !== undefined || !dialog.owner.aborted) return answer;
  }
  return undefined;
}

/** While one is open, Esc is for it. */
export const isAsking = () => pending.size > 0;

/** With no UI, Pi drops notices. */
export function tell(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error") {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}
