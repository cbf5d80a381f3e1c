// A Pi extension that stands in for a model. The user's message is its script: a JSON array of
// turns, each an array of [tool, arguments] calls to make side by side.
import { fauxAssistantMessage, fauxProvider, fauxToolCall } from "@earendil-works/pi-ai";

export default (pi) => {
  const faux = fauxProvider({ provider: "scripted", models: [{ id: "model" }] });
  pi.registerProvider(faux.provider);
  pi.on("before_agent_start", ({ prompt }) => {
    const turns = JSON.parse(prompt).map((calls) =>
      fauxAssistantMessage(
        calls.map(([tool, input]) => fauxToolCall(tool, input)),
        { stopReason: "toolUse" },
      ),
    );
    faux.setResponses([...turns, fauxAssistantMessage("the script is over")]);
  });
  pi.registerCommand("offered", {
    handler: async (_line, ctx) => {
      const active = pi.getAllTools().filter((tool) => pi.getActiveTools().includes(tool.name));
      const schemas = Object.fromEntries(active.map((tool) => [tool.name, tool.parameters]));
      ctx.ui.notify(JSON.stringify(schemas));
    },
  });
};
