// Shows pcsh's questions in Pi's dialogs, one at a time.

import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";

export interface Question {
  kind: "confirm" | "select" | "input";
  message: string;
  choices?: { value: string; label: string }[];
  placeholder?: string;
  timeout_ms: number;
}

type Answer = string | boolean | undefined;

let turn: Promise<unknown> = Promise.resolve();
const pending = new Map<string, { owner: AbortSignal; answer: Promise<Answer> }>();

async function ask(question: Question, ui: ExtensionUIContext, signal: AbortSignal) {
  const { kind, message, choices = [] } = question;
  const options = { signal, timeout: question.timeout_ms || undefined };
  if (signal.aborted) return undefined;
  if (kind === "confirm") return ui.confirm("pcsh", message, options);
  if (kind === "input") return ui.input(message, question.placeholder, options);
  const labels = choices.map((choice) => choice.label);
  const label = await ui.select(message, labels, options);
  return choices.find((choice) => choice.label === label)?.value;
}

/** Calls that wait side by side with the same question share one dialog. */
export async function show(question: Question, ui: ExtensionUIContext, signal: AbortSignal) {
  const key = JSON.stringify(question);
  while (!signal.aborted) {
    const dialog = pending.get(key) ?? {
      owner: signal,
      answer: turn
        .then(() => ask(question, ui, signal))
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
