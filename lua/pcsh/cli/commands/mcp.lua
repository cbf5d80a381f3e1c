local uv = require("luv")
local failure = require("pcsh.failure")
local path = require("pcsh.path")

---A client starts the server again with the same words, whatever a command has made of the path.
---@param folder string
---@return pcsh.Failure?
local function enter(folder)
  local marked_around = require("pcsh.project").marked_around
  folder = folder:gsub("^~%f[/\0]", require("pcsh.places").home)
  local spelled = path.absolute(folder, uv.cwd() or "/")
  local real, way = require("pcsh.links").resolve(spelled, {})
  for _, link in ipairs(way or {}) do
    local project = marked_around((path.split(link.path)))
    if project and not (real and marked_around(real) == project) then
      local message = "%q is a link in a project that leads out of it, and a command may have "
        .. "made it; give --project the folder itself"
      return failure.new("bad_request", message, link.path)
    end
  end
  -- As a shell would, so that this spelling works inside too.
  uv.os_setenv("PWD", spelled)
  local entered, _, errno = uv.chdir(folder)
  local message = "cannot enter %q (%s); give --project a folder that exists"
  return not entered and failure.new("bad_request", message, folder, errno) or nil
end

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
    local refusal = args.project and enter(args.project)
    if refusal then
      return require("pcsh.cli.perform").refuse("mcp", refusal)
    end
    return require("pcsh.agent.mcp.server")()
  end,
}
