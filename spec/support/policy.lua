-- What the specs of the file policy share.
local cjson = require("cjson")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local policy = {}

-- The end of a prompt, as a Lua pattern.
policy.KEYS = "%[a%] always: "

local function lua_text(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = ("[%q] = %s"):format(key, lua_text(item))
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

-- Writes the user's init.lua with these file rules.
function policy.rules(world, filesystem)
  return config.user(world, ("pcsh.policy({ filesystem = %s })"):format(lua_text(filesystem)))
end

-- Writes the user's sandbox.json, from text or from a table.
function policy.json(world, content)
  local text = type(content) == "string" and content or cjson.encode(content)
  return files.write(world.home .. "/.pi/agent/sandbox.json", text)
end

-- Writes a trusted sandbox.json into the project.
function policy.project_json(world, content)
  local path = files.write(world.project .. "/.pi/sandbox.json", cjson.encode(content))
  config.trust(world)
  return path
end

-- The first word of `pcsh policy check`, then its whole line.
function policy.check(world, kind, target, options)
  local result = world:pcsh({ "policy", "check", kind, target }, options)
  local verdict = result.stdout:match("^%a+")
  expect.exit(verdict == "allow" and 0 or 1, result)
  return verdict, result.stdout
end

-- Runs a script with --json, and returns the details.
function policy.details(world, script, options)
  options = options or {}
  options.flags = { "--json", table.unpack(options.flags or {}) }
  return expect.json(world:sh(script, options)).details
end

-- Starts a script in a sandbox on a terminal. `around` is a script on the host that runs pcsh as
-- its "$@".
function policy.attend(world, script, options)
  options = options or {}
  local command = { "sh", "-c", script, "sh", table.unpack(options.args or {}) }
  local around = options.around and { "sh", "-c", options.around, "sh" } or {}
  return world:terminal(world.join(around, world:run_argv(command, options)), options)
end

-- Waits for the next prompt, presses the key if one is given, and returns the question.
function policy.prompt(terminal, key)
  local question = terminal:expect("pcsh: ([^\n]* wants to [^\n]*)\n[^\n]*" .. policy.KEYS)
  if key then
    terminal:type(key)
  end
  return question
end

function policy.count_prompts(terminal)
  return select(2, terminal:screen():gsub(policy.KEYS, ""))
end

-- Copies a program of spec/support to where a sandbox finds it.
function policy.program(world, name)
  local path = files.mkdir(world.home .. "/.local/bin") .. "/" .. name
  assert(uv.fs_copyfile("build/" .. name, path))
  return path
end

-- Each path beneath a folder, with its mode, number of names and content.
function policy.snapshot(folder)
  local found = {}
  for _, name in ipairs(files.list(folder)) do
    local path = folder .. "/" .. name
    local info = uv.fs_lstat(path)
    local content = info.type == "link" and uv.fs_readlink(path)
      or info.type == "file" and (files.read(path) or info.size)
    found[name] = ("%o %d %s"):format(info.mode, info.nlink, content)
    if info.type == "directory" then
      for inner, state in pairs(policy.snapshot(path)) do
        found[name .. "/" .. inner] = state
      end
    end
  end
  return found
end

return policy
