local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local property = require("support.property")
local uv = require("luv")

local SEEDS, OPERATIONS = 12, 24

local TOPS = { "project", "project", "project", "notes", "work", ".config" }
local FOLDERS = { "", "", "a/", "b/", "a/b/", "node_modules/", "a/.git/" }
local NAMES = { "x", "y", "x.pem", "y.db", ".env", "config" }
-- stylua: ignore
local PATTERNS = {
  "*.db", "!x.pem", "b/", "./x", "a/*", "**/b/y", "!.env", "a/**", "~/notes/*.db", "~/work/a", "?",
}

-- Prints whether each call succeeds. What a call makes or removes shows on the host or doesn't.
local TRY = [[
import os, sys
def read(path): assert open(path).read() == "host"
def append(path): os.write(os.open(path, os.O_WRONLY | os.O_APPEND), b"+")
def create(path): os.write(os.open(path, os.O_WRONLY | os.O_CREAT), b"+")
def chmod(path): os.chmod(path, 0o600)
def remove(path): os.unlink(path)
for name, path in zip(sys.argv[1::2], sys.argv[2::2]):
    try: globals()[name](path); print("done")
    except (OSError, AssertionError): print("failed")]]

describe("`pcsh policy check` and a real sandbox", function()
  local world = World.per_spec()

  local function any_folder()
    return ("%s/%s/%s"):format(world.home, property.pick(TOPS), property.pick(FOLDERS))
  end

  -- One operation for each of some files, so that none depends on another.
  local function plant_operations()
    local operations, taken = {}, {}
    while #operations < OPERATIONS do
      local file = files.mkdir(any_folder():sub(1, -2)) .. "/" .. property.pick(NAMES)
      local name = property.pick({ "read", "read", "append", "create", "chmod", "remove" })
      local operation = { name = name, file = file, path = file }
      if not taken[file] then
        taken[file], operations[#operations + 1] = true, operation
        if name ~= "create" then
          files.write(file, "host", "644")
        end
        if name ~= "remove" and math.random(4) == 1 then
          operation.path = files.link(("%s/links/%d"):format(world.project, #operations), file)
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
    local rules = {
      allow_read = property.list(3, any_path),
      allow_write = property.list(3, any_path),
      deny_read = property.list(3, any_path),
      deny_write = property.list(4, function()
        return property.pick(PATTERNS)
      end),
    }
    return (files.read(policy.rules(world, rules)):gsub(world.home:gsub("%p", "%%%0"), "~"))
  end

  local function has_reached_host(operation, outcome)
    local info = uv.fs_lstat(operation.file)
    if operation.name == "read" then
      return outcome == "done"
    elseif operation.name == "remove" or operation.name == "create" then
      return (info ~= nil) == (operation.name == "create")
    end
    return files.read(operation.file) ~= "host" or info.mode & tonumber("44", 8) == 0
  end

  local function is_allowed(operation)
    local kind = operation.name == "read" and "read" or "write"
    local details =
      expect.json(world:pcsh({ "policy", "check", kind, operation.path, "--json" })).details
    return details.verdict == "allow" and details.place == "host", details
  end

  it("agree on random trees, rules and operations", function()
    local counts = { [true] = 0, [false] = 0 }
    property.holds(function()
      expect.success(world:host({ "rm", "-rf", world.home }, { cwd = world.root }))
      files.mkdir(world.project)
      local operations = plant_operations()
      local rules, command = write_rules(operations), { "python3", "-ISc", TRY }
      for _, operation in ipairs(operations) do
        operation.allowed, operation.details = is_allowed(operation)
        table.move({ operation.name, operation.path }, 1, 2, #command + 1, command)
      end
      local result = world:run(command, { flags = { math.random(2) == 1 and "--no-ask" or nil } })
      local outcomes = expect.success(result):gmatch("%a+")
      for _, operation in ipairs(operations) do
        local reached = has_reached_host(operation, outcomes())
        -- A file that a rule shares by itself can be changed, and not removed.
        local is_mounted = operation.name == "remove"
          and rules:find(operation.file:sub(#world.home + 1) .. '"', 1, true)
        local said = ("%s %s: %s\n%s"):format(
          operation.name,
          operation.path,
          operation.details.rule,
          rules
        )
        assert(reached == operation.allowed or is_mounted and not reached, said)
        counts[reached] = counts[reached] + 1
      end
    end, SEEDS)
    assert.is_true(counts[true] > SEEDS * 4 and counts[false] > SEEDS * 4)
  end)
end)
