---@type pcsh.Command
return {
  help = "Serve the tool container_sandbox to an MCP client, on stdin and stdout",
  details = "For example: claude mcp add pcsh -- pcsh mcp",
  arguments = {},
  flags = {
    {
      name = "project",
      value = "DIR",
      help = "work here, not in the folder that the client chose",
    },
  },
  run = function(args)
    local entered, _, errno = require("luv").chdir(args.project or ".")
    if not entered then
      local message = "cannot enter %q (%s); give --project a folder that exists"
      local _, refusal = require("pcsh.failure")("bad_request", message, args.project or ".", errno)
      return require("pcsh.cli.perform").refuse("mcp", refusal)
    end
    return require("pcsh.agent.mcp.server")()
  end,
}
