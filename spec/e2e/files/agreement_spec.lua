local Conversation = require("support.conversation")
local World = require("support.world")
local cjson = require("cjson")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local property = require("support.property")
local uv = require("luv")

local SEEDS, OPERATIONS = 12, 24

-- stylua: ignore
local CALLS = { "read", "read", "append", "create", "chmod", "remove", "mkdir", "rename", "link" }
local MAKES = { create = true, mkdir = true }
local FOLLOWS = { read = true, append = true, create = true, chmod = true }
local HAS_NEW_NAME = { rename = true, link = true }

local TOPS = { "project", "project", "project", "notes", "work", ".config" }
local PROJECTS = { "project", "work/app", "work/team/app", ".config/app" }
local FOLDERS = { "", "", "a/", "b/", "a/b/", "node_modules/", "a/.git/" }
local NAMES = { "x", "y", "x.pem", "y.db", ".env", "config" }
-- stylua: ignore
local PATTERNS = {
  "*.db", "!x.pem", "b/", "./x", "a/*", "**/b/y", "!.env", "a/**", "~/notes/*.db", "~/work/a", "?",
}

-- Prints what each call comes to. What a call makes or removes shows on the host or doesn't.
local TRY = [[
import errno, os, sys
from os import link, mkdir, remove, rename
def read(path): assert open(path).read() == "host"
def append(path): os.write(os.open(path, os.O_WRONLY | os.O_APPEND), b"+")
def create(path): os.write(os.open(path, os.O_WRONLY | os.O_CREAT), b"+")
def chmod(path): os.chmod(path, 0o600)
for name, *paths in (operation.split("\n") for operation in sys.argv[1:]):
    try: globals()[name](*paths); print("done")
    except OSError as error: print(errno.errorcode[error.errno])
    except AssertionError: print("other")]]

describe("`pcsh policy check` and a real sandbox", function()
  local world = World.per_spec()

  local function any_folder()
    local top = property.pick(TOPS)
    top = top == "project" and world.project or world.home .. "/" .. top
    return ("%s/%s"):format(top, property.pick(FOLDERS))
  end

  -- One operation for each of some files, so that none depends on another.
  local function plant_operations()
    local operations, taken = {}, {}
    while #operations < OPERATIONS do
      local folder, name = files.mkdir(any_folder():sub(1, -2)), property.pick(CALLS)
      local file = folder .. "/" .. property.pick(NAMES)
      local other = math.random(2) == 1 and folder or files.mkdir(any_folder():sub(1, -2))
      local new = HAS_NEW_NAME[name] and other .. "/" .. property.pick(NAMES) or nil
      local operation = { name = name, file = file, new = new }
      if not (taken[file] or taken[new] or new == file) then
        taken[file], taken[new or file], operations[#operations + 1] = true, true, operation
        operation.paths = { file, new }
        if not MAKES[name] then
          files.write(file, "host", "644")
        end
        if FOLLOWS[name] and math.random(4) == 1 then
          operation.paths[1] =
            files.link(("%s/links/to-%d"):format(world.project, #operations), file)
        end
      end
    end
    return operations
  end

  local function write_rules(operations)
    local function any_path()
      local path = math.random(3) == 1 and property.pick(operations).file or any_folder()
      return path == world.project .. "/" and path .. "a" or path
    end
    local function any_shown()
      return math.random(10) == 1 and world.home or any_path()
    end
    local function any_pattern()
      return property.pick(PATTERNS)
    end
    local rules = {
      allow_read = property.list(3, any_shown),
      allow_write = property.list(3, any_shown),
      deny_read = property.list(3, any_path),
      deny_write = property.list(4, any_pattern),
      ask_write = property.list(2, any_pattern),
      -- Above the project these would be refused with no question.
      quiet = { "!node_modules", "!.env" },
    }
    for _, operation in ipairs(operations) do
      for _, path in ipairs(rules.allow_write) do
        operation.is_shared_alone = operation.is_shared_alone or path == operation.file
      end
    end
    return (files.read(policy.rules(world, rules)):gsub(world.home:gsub("%p", "%%%0"), "~"))
  end

  local function has_reached_host(operation)
    local info = uv.fs_lstat(operation.file)
    if operation.name == "read" then
      return operation.outcome == "done"
    elseif operation.new then
      return files.exists(operation.new) or not info
    elseif operation.name == "remove" or MAKES[operation.name] then
      return (info == nil) == (operation.name == "remove")
    end
    return files.read(operation.file) ~= "host" or info.mode & tonumber("44", 8) == 0
  end

  -- What `policy check` says of each of an operation's paths.
  local function check(operation)
    local kind, decisions = operation.name == "read" and "read" or "write", {}
    for index, path in ipairs(operation.paths) do
      local typed = operation.name == "mkdir" and path .. "/" or path
      local result = world:pcsh({ "policy", "check", kind, typed, "--json" })
      decisions[index] = World.merge(expect.json(result).details, { path = path })
    end
    return decisions
  end

  local function run_unasked(command)
    return expect.json(world:run(command, { flags = { "--no-ask", "--json" } })).details
  end

  -- Says no to each question. On a terminal, each would first wait for silence.
  local function run_declining(command)
    local talk
    local function send(message)
      talk:send(World.merge({ jsonrpc = "2.0" }, message))
    end
    talk = Conversation.new(world:spawn({ World.PCSH, "mcp" }, { stdin = true }), function(message)
      if message.method == "elicitation/create" then
        send({ id = message.id, result = { action = "decline" } })
      end
    end)
    send({ id = "hello", method = "initialize", params = { capabilities = { elicitation = {} } } })
    local arguments = { action = "run", image = "host", command = command }
    local params = { name = "container_sandbox", arguments = arguments }
    send({ id = "run", method = "tools/call", params = params })
    local details = talk:await({ id = "run" }).result.structuredContent
    talk.process:finish_input("")
    expect.success(talk.process:wait())
    return details
  end

  -- Whether an entry of `blocked` is what a decision foretold. A question may be for the folder,
  -- and a denial for the link that was named.
  local function foretells(decision, entry, asks)
    local is_question = decision.verdict == "ask"
    local other = is_question and decision.target:match("^(.+)/") or decision.path
    return decision.verdict ~= "allow"
      and entry.kind == decision.kind
      and entry.rule == decision.rule
      and (entry.target == decision.target or entry.target == other)
      and (entry.asked == true) == (asks and is_question)
  end

  -- "host", "own", "ask" or "deny" if the sandbox did as `policy check` said, and otherwise nil.
  local function agreed_on(operation, blocked, asks)
    local reached, place = has_reached_host(operation), nil
    for _, decision in ipairs(operation.decisions) do
      for _, entry in ipairs(blocked) do
        if foretells(decision, entry, asks) then
          return not reached and operation.outcome ~= "done" and decision.verdict or nil
        end
      end
    end
    for _, decision in ipairs(operation.decisions) do
      if decision.verdict ~= "allow" then
        return nil
      end
      place = decision.place
    end
    return operation.outcome == "done" and reached == (place == "host") and place or nil
  end

  -- Whether it is one of the calls that fail in another way than `policy check` says.
  local function is_exception(operation, asks)
    local name, first, errno = operation.name, operation.decisions[1], operation.outcome
    local leaves_folder = operation.new
      and operation.new:match(".*/") ~= operation.file:match(".*/")
    if errno == "done" or has_reached_host(operation) then
      return false
    elseif name == "read" then
      -- Under --no-ask, reads are not watched. A cover over one file can't be opened.
      return not asks and first.verdict == "ask" and (errno == "ENOENT" or errno == "EACCES")
    elseif name == "mkdir" then
      -- A tool's folder is made afresh.
      local is_tools = operation.file:find(world.home .. "/.config/", 1, true)
      return is_tools and first.verdict == "ask" and errno == "ENOENT"
    elseif errno == "EXDEV" and (leaves_folder or operation.is_shared_alone) then
      -- Each share is a mount of its own.
      return true
    elseif (errno == "ENOENT" or errno == "EXDEV") and (name == "link" or leaves_folder) then
      -- These don't notice a hidden file.
      return policy.check(world, "read", operation.file) ~= "allow"
    end
    -- A file that a rule shares by itself can be changed, but its name needs the folder.
    return operation.is_shared_alone and not FOLLOWS[name] and errno == "EACCES"
  end

  local function report(operation, blocked, rules)
    local lines = { ("%s: %s"):format(operation.name, operation.outcome) }
    for _, said in ipairs(operation.decisions) do
      lines[#lines + 1] = ("%s: %s %s (%s)"):format(said.path, said.verdict, said.rule, said.place)
    end
    return table.concat(World.join(lines, { cjson.encode(blocked), rules }), "\n")
  end

  it("agree on random trees, rules and operations", function()
    local counts = { host = 0, own = 0, ask = 0, deny = 0, exception = 0 }
    property.holds(function()
      expect.success(world:host({ "rm", "-rf", world.home }, { cwd = world.root }))
      world.project = files.mkdir(world.home .. "/" .. property.pick(PROJECTS))
      local operations = plant_operations()
      local rules, command = write_rules(operations), { "python3", "-ISc", TRY }
      for _, operation in ipairs(operations) do
        operation.decisions = check(operation)
        command[#command + 1] = operation.name .. "\n" .. table.concat(operation.paths, "\n")
      end
      local asks = math.random(3) > 1
      local details = (asks and run_declining or run_unasked)(command)
      assert.equal(0, details.exitCode, details.stderr)
      local outcomes = details.stdout:gmatch("%S+")
      for _, operation in ipairs(operations) do
        operation.outcome = outcomes()
        local found = agreed_on(operation, details.blocked, asks)
          or is_exception(operation, asks) and "exception"
        assert(found, report(operation, details.blocked, rules))
        counts[found] = counts[found] + 1
      end
    end, SEEDS)
    local rarest = math.min(counts.host, counts.own, counts.ask, counts.deny)
    assert(rarest > SEEDS and counts.exception < SEEDS * 3, cjson.encode(counts))
  end)
end)
