// Puts a confined tool in the place of each of Pi's own.

import {
  createBashToolDefinition,
  createEditToolDefinition,
  createFindToolDefinition,
  createGrepToolDefinition,
  createLsToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { bashOperations, type Settings, shellPathOf } from "./bash.ts";
import type { CallOptions, Warner } from "./bridge.ts";
import { fileOperations, findOperations, lsOperations } from "./files.ts";
import { grep } from "./grep.ts";

interface Confined extends CallOptions {
  ctx: ExtensionContext;
}

export function replaceTools(pi: ExtensionAPI, isOn: () => boolean, warner: Warner) {
  const cwd = process.cwd();

  /** `make` gives Pi's own tool when it gets no `on`. Pi has no settings yet while this loads. */
  function replace<Schema extends object, Details, State>(
    make: (on?: Confined, settings?: Settings) => ToolDefinition<Schema, Details, State>,
  ) {
    pi.registerTool({
      ...make(),
      // Which of these tools the model has stays the user's choice.
      defaultActive: false,
      execute(id, input, signal, onUpdate, ctx) {
        const tool = make(
          isOn() ? { ctx, signal, onPrint: warner(ctx) } : undefined,
          pi.getSettings(),
        );
        return tool.execute(id, input, signal, onUpdate, ctx);
      },
    });
  }

  replace((on, settings) =>
    createBashToolDefinition(cwd, {
      shellPath: shellPathOf(settings),
      commandPrefix: settings?.shellCommandPrefix,
      operations: on && bashOperations(on.ctx, settings),
    }),
  );
  replace((on, settings) =>
    createReadToolDefinition(cwd, {
      autoResizeImages: settings?.images?.autoResize,
      operations: on && fileOperations(on),
    }),
  );
  replace((on) => createWriteToolDefinition(cwd, { operations: on && fileOperations(on) }));
  replace((on): ReturnType<typeof createEditToolDefinition> => {
    const own = createEditToolDefinition(cwd, { operations: on && fileOperations(on, true) });
    const { renderCall } = own;
    return {
      ...own,
      // Once the arguments are whole, Pi would read the file on the host for a preview.
      renderCall:
        renderCall &&
        ((args, theme, context) =>
          renderCall(args, theme, isOn() ? { ...context, argsComplete: false } : context)),
    };
  });
  replace((on) => createLsToolDefinition(cwd, { operations: on && lsOperations(on) }));
  replace((on) => createFindToolDefinition(cwd, { operations: on && findOperations(on) }));
  replace((on): ReturnType<typeof createGrepToolDefinition> => {
    const own = createGrepToolDefinition(cwd);
    return on ? { ...own, execute: (_id, input) => grep(input, on.ctx.cwd, on) } : own;
  });

  pi.on("tool_call", (event) => {
    const reason = "pcsh: the powershell tool would run outside the sandbox; use bash";
    return event.toolName === "powershell" && isOn() ? { block: true, reason } : undefined;
  });
}
