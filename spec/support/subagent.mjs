// A Pi extension whose /subagent starts a second session in the same process, with the same
// extension of pcsh's, and ends it, as extensions for subagents do.
import {
  createAgentSession,
  DefaultResourceLoader,
  getAgentDir,
  SessionManager,
} from "@earendil-works/pi-coding-agent";

export default (pi) => {
  pi.registerCommand("subagent", {
    handler: async (extension, ctx) => {
      const place = { cwd: ctx.cwd, agentDir: getAgentDir() };
      const resourceLoader = new DefaultResourceLoader({
        ...place,
        additionalExtensionPaths: [extension],
      });
      await resourceLoader.reload();
      const sessionManager = SessionManager.inMemory();
      const { session } = await createAgentSession({ ...place, resourceLoader, sessionManager });
      await session.bindExtensions({});
      await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
      ctx.ui.notify(`it had ${resourceLoader.getExtensions().extensions.length} extension`);
    },
  });
};
