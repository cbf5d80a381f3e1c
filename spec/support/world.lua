-- What one spec runs in: a temporary home, a project inside it, and pcsh pointed at them.
--
-- The options of every method that starts a process:
--   env       added to the environment; false removes a variable
--   cwd       the project by default
--   stdin     text, or true to keep it open
--   via       an argv to wrap the command in, such as one of support.hosts
--   deadline  seconds
-- and of those that run a command in a sandbox:
--   on        a machine's name or one of World.TARGETS; ephemeral by default
--   flags     more arguments for `pcsh run`
--   args      for `sh`, the script's "$@"
local Process = require("support.process")
local Sleeper = require("support.sleeper")
local Terminal = require("support.terminal")
local cjson = require("cjson")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local World = {}
World.__index = World

World.PCSH = uv.cwd() .. "/build/pcsh"
World.EPHEMERAL = { label = "ephemeral", args = { "--image", "host" }, fields = { image = "host" } }
World.MACHINE = { label = "in a machine", args = { "dev" }, fields = { machine = "dev" } }
World.TARGETS = { World.EPHEMERAL, World.MACHINE }

local function join(...)
  local joined = {}
  for _, list in ipairs({ ... }) do
    table.move(list, 1, #list, #joined + 1, joined)
  end
  return joined
end

local function merge(...)
  local merged = {}
  for _, fields in ipairs({ ... }) do
    for key, value in pairs(fields) do
      merged[key] = value
    end
  end
  return merged
end

World.join, World.merge = join, merge

local function set_up(self, parent)
  self.root = assert(uv.fs_mkdtemp(parent .. "/XXXXXX"))
  self.home = files.mkdir(self.root .. "/home")
  self.project = files.mkdir(self.home .. "/project")
  self.state = self.home .. "/.local/share/pcsh"
  self.owned = {}
  self.env = {
    HOME = self.home,
    USER = os.getenv("USER"),
    PATH = "/usr/bin:/bin",
    LANG = "C.UTF-8",
    TERM = "xterm",
    SHELL = "/bin/sh",
    PCSH_VM_ACCEL = "tcg",
    -- A closed port, so that a stray image name fails here and never reaches a real registry.
    HTTPS_PROXY = "http://127.0.0.1:1",
    XDG_CONFIG_HOME = self.home .. "/.config",
    XDG_DATA_HOME = self.home .. "/.local/share",
    XDG_STATE_HOME = self.home .. "/.local/state",
    XDG_CACHE_HOME = self.home .. "/.cache",
    XDG_RUNTIME_DIR = assert(uv.fs_mkdtemp(self.root .. "/XXXXXX")),
  }
end

-- Call it in a `describe`: the table that it returns is a new world in each spec. `parent` is the
-- folder to make it in.
function World.per_spec(parent)
  local busted, world = require("busted"), setmetatable({}, World)
  busted.before_each(function()
    set_up(world, parent or assert(os.getenv("PCSH_TEST_SCRATCH"), "run this by scripts/test"))
  end)
  busted.after_each(function()
    world:close()
  end)
  return world
end

-- Has `resource:close()` called when the spec ends.
function World:own(resource)
  table.insert(self.owned, resource)
  return resource
end

function World:close()
  for index = #self.owned, 1, -1 do
    self.owned[index]:close()
  end
  self.owned = {}
  -- By folder, since `list` leaves out a built-in machine that another has replaced.
  local removals = {}
  for _, key in ipairs(files.list(self.state .. "/machines")) do
    table.insert(removals, { World.PCSH, "remove", key, "--force" })
  end
  -- An image's files may belong to subordinate ids, which `rm` can't remove.
  if files.exists(self.state .. "/images") or files.exists(self.state .. "/scratch") then
    table.insert(removals, { World.PCSH, "image", "prune" })
  end
  local env = merge(self.env, { XDG_CONFIG_HOME = self.root })
  -- Removing a whole Debian takes long on a busy disk.
  local options = { env = env, cwd = self.root, deadline = 120 }
  for _, argv in ipairs(removals) do
    Process.run(argv, options)
  end
  Process.run({ "chmod", "-R", "u+rwX", self.root }, options)
  expect.success(Process.run({ "rm", "-rf", self.root }, options))
end

-- Starts any program on the host, in the background.
function World:spawn(argv, options)
  options = options or {}
  return self:own(Process.start(join(options.via or {}, argv), {
    env = merge(self.env, options.env or {}),
    cwd = options.cwd or self.project,
    stdin = options.stdin,
  }))
end

-- Runs any program on the host.
function World:host(argv, options)
  return self:spawn(argv, options):wait(options and options.deadline)
end

-- Starts any program on a terminal of its own.
function World:terminal(argv, options)
  local helper = self:spawn(join({ Terminal.HELPER }, argv), merge(options or {}, { stdin = true }))
  return Terminal.attach(helper)
end

function World:pcsh(args, options)
  return self:host(join({ World.PCSH }, args), options)
end

-- The argv of `pcsh run` for a command, to hand to `spawn` or `terminal`.
function World:run_argv(command, options)
  options = options or {}
  local on = options.on or World.EPHEMERAL
  local target = type(on) == "string" and { on } or on.args
  return join({ World.PCSH, "run" }, target, options.flags or {}, { "--" }, command)
end

-- Runs a command in a sandbox.
function World:run(command, options)
  return self:host(self:run_argv(command, options), options)
end

-- Runs a fixed script in a sandbox. Values go in `args`, never into the script.
function World:sh(script, options)
  return self:run(join({ "sh", "-c", script, "sh" }, options and options.args or {}), options)
end

-- Sends a request (a table, or raw text) to `pcsh tool`. Returns the answer, then the result.
function World:tool(request, options)
  local text = type(request) == "string" and request or cjson.encode(request)
  local result = self:pcsh({ "tool" }, merge(options or {}, { stdin = text }))
  local answer = expect.json(result)
  expect.exit(answer.ok and 0 or 1, result)
  return answer, result
end

function World:create(name, ...)
  return expect.exit(0, self:pcsh({ "create", "host", name, ... }))
end

-- The entries of `pcsh list --json`.
function World:machines(options)
  return expect.tool_ok(expect.json(self:pcsh({ "list", "--json" }, options))).machines
end

function World:machine(name, options)
  for _, machine in ipairs(self:machines(options)) do
    if machine.id == name then
      return machine
    end
  end
end

-- Returns a process that holds the machine's lock until its input ends.
function World:hold_lock(name)
  local lock = ("%s/machines/%s/machine.lock"):format(self.state, name)
  local holder = self:spawn({ "flock", lock, "sh", "-c", "echo held; cat" }, { stdin = true })
  holder:await_output("held")
  return holder
end

-- Runs git on the host, and returns its output.
function World:git(args, options)
  local identity = { "git", "-c", "user.name=Host", "-c", "user.email=host@example.test" }
  return expect.success(self:host(join(identity, args), options))
end

function World:sleeper()
  return self:own(Sleeper.new())
end

return World
