-- The globals of users' code: Lua's own, but for those that load code or would skip cleaning up.

local places = require("pcsh.places")
local registry = require("pcsh.registry")
local state = require("pcsh.config.state")

local M = {}

local function modules()
  return require("pcsh.config.modules")
end

---@return boolean
local function is_cancelled()
  local scope = package.loaded["pcsh.api.scope"]
  return scope ~= nil and scope.cancelled()
end

---A recipe that is being ended must not catch the error that ends it. One that cleans up by then
---may catch any other.
---@param cleans_up boolean
---@param ok boolean
local function unless_cancelled(cleans_up, ok, ...)
  if not ok and is_cancelled() and (not cleans_up or tostring((...)):find("interrupted$")) then
    error((...), 0)
  end
  return ok, ...
end

---C's `system` ignores Ctrl-C while it waits. As in a shell, a command that dies of it ends us too.
local function heeding_interrupt(...)
  local _, ending, number = ...
  local signals = require("pcsh.exec.signals")
  if ending == "signal" and number == signals.INT then
    signals.interrupt()
    require("pcsh.api.scope").raise_if_cancelled()
  end
  return ...
end

---@param library table
---@param changes table
---@return table
local function amended(library, changes)
  for name, value in pairs(library) do
    changes[name] = changes[name] or value
  end
  -- A C module can add a global later.
  return setmetatable(changes, { __index = library })
end

---To stderr, for as long as it is reserved.
---@param env table
local function divert_stdout(env)
  env.io = amended(io, {
    write = function(...)
      return (state.stdout_reserved and io.stderr or io.output()):write(...)
    end,
  })
  env.io.stdout = nil
  setmetatable(env.io, {
    __index = function(_, name)
      return name == "stdout" and state.stdout_reserved and io.stderr or io[name]
    end,
  })
  function env.print(...)
    local show = state.stdout_reserved and require("pcsh.config.errors").print or print
    show(...)
  end
end

---@return table
local function new()
  local env = amended(_G, {})
  env._G = env
  function env.loadfile(file, _, other)
    return modules().loadfile(file, other or env)
  end
  function env.dofile(file)
    local chunk, problem = modules().loadfile(file, env)
    return (chunk or require("pcsh.config.errors").raise("%s", problem))()
  end
  function env.load(text, name, mode, other)
    return load(text, name, mode, other or env)
  end
  function env.pcall(...)
    return unless_cancelled(is_cancelled(), pcall(...))
  end
  function env.xpcall(...)
    -- Its handler may have made anything of the error.
    return unless_cancelled(false, xpcall(...))
  end
  env.os = amended(os, {
    execute = function(...)
      return heeding_interrupt(os.execute(...))
    end,
    exit = function(status)
      if state.stdout_reserved and not state.running_at then
        require("pcsh.config.errors").raise(
          "os.exit would leave the caller with no answer; use error"
        )
      end
      require("pcsh.api.session").exit(status)
    end,
  })
  if state.stdout_reserved then
    divert_stdout(env)
  end
  return env
end

local user, project

---The first call readies pcsh for users' code.
---@return table
function M.user()
  if not user then
    user, registry.admit = new(), require("pcsh.config.declarations").admit
    local folder = places.config() .. "/lua"
    -- Such a name would split into other paths, which could be relative.
    if not folder:find("[;?]") then
      package.path = ("%s/?.lua;%s/?/init.lua"):format(folder, folder)
      package.cpath = folder .. "/?.so"
    end
    local preloaded, embedded = table.unpack(package.searchers)
    local function from_file(name)
      return modules().searcher(name, user)
    end
    package.searchers = { preloaded, embedded, from_file } -- luacheck: ignore 122
  end
  return user
end

---For a project's files and for scripts.
---@return table
function M.project()
  if not project then
    M.user()
    project = new()
    function project.require(name)
      if name == "pcsh" then
        return (require(name))
      end
      return modules().require(name, project)
    end
  end
  return project
end

return M
