local console = require("pcsh.console")

---@type pcsh.Command
return {
  help = "Answer one JSON request on stdin, for an agent",
  details = 'For example: {"action": "run", "machine": "dev", "command": ["uname", "-a"]}\n'
    .. "Exit status: 0 if the answer is ok, else 1.",
  arguments = {},
  run = function()
    local tool = require("pcsh.agent.tool")
    local arguments, refusal = tool.decode(io.read(require("pcsh.request").MAX_BYTES + 1) or "")
    local context = { note = console.say }
    if console.is_terminal(2) then
      context.confirm = require("pcsh.cli.confirm")
      context.ask = require("pcsh.cli.perform").context().ask
    end
    local answer = arguments and tool.call(arguments, context)
      or require("pcsh.answer").of_failure(nil, assert(refusal))
    print(require("pcsh.json").encode(answer))
    return answer.ok and 0 or 1
  end,
}
