-- A guest belongs to Apple's service, and outlives both pcsh and the CLI. A janitor waits on a pipe
-- in a session of its own, and ends the guest's command once pcsh is gone, however pcsh went.
-- It also keeps the time, for a pcsh that is stopped or is blocked on a reader of its output.

local uv = require("luv")
local cli = require("pcsh.backends.apple.cli")
local failure = require("pcsh.failure")
local lists = require("pcsh.lists")

-- It tries twice, since the service may still be making the container.
local SCRIPT = [[
while read -r word; do
  case $word in
    +*) sleep "${word#+}" && "$@" & ;;
    *) set -- "$@" "$word" ;;
  esac
done
"$@" || { sleep 1; "$@"; }
kill -s KILL -- -$$]]

---Hold one in a `<close>` variable: closing it sets it to work, unless it was dismissed.
---@class pcsh.Janitor
---@field private process uv.uv_process_t
---@field private pipe { read: integer, write: integer }
local Janitor = {}
Janitor.__index = Janitor

---@param word string one more argument for the CLI, with no line break
function Janitor:add(word)
  uv.fs_write(self.pipe.write, word .. "\n")
end

---@param seconds integer after which it ends the command, although pcsh is still there
function Janitor:allow(seconds)
  self:add("+" .. seconds)
end

function Janitor:dismiss()
  if not self.process:is_closing() then
    uv.kill(-self.process:get_pid(), "sigkill")
  end
end

function Janitor:__close()
  uv.fs_close(self.pipe.write)
  uv.fs_close(self.pipe.read)
end

---@param arguments string[] for the CLI
---@return pcsh.Janitor?
---@return pcsh.Failure?
return function(arguments)
  local env = require("pcsh.exec.command").env_step(cli.environment())
  table.remove(env, 1)
  local pipe, problem = uv.pipe()
  local process
  if pipe then
    ---@diagnostic disable-next-line: missing-fields
    process, problem = uv.spawn("/bin/sh", {
      args = lists.extend({ "-c", SCRIPT, "pcsh", cli.program() }, arguments),
      env = env,
      stdio = { pipe.read },
      detached = true,
    }, function()
      process:close()
    end)
  end
  if not pipe or not process then
    return failure("host_error", "cannot start /bin/sh: %s", problem)
  end
  process:unref()
  return (setmetatable({ process = process, pipe = pipe }, Janitor))
end
