-- From the program's arguments to its exit status.

local ON_LINUX = require("pcsh.host").platform == "linux"

---@param words string[] of a run
---@return string? image of an ephemeral one
local function guess_image(words)
  for index, word in ipairs(words) do
    if word == "--" or word:find("^%-%-image") then
      return word == "--image" and words[index + 1] or word:match("=(.*)")
    end
  end
end

---By a guess, made before anything else has loaded. A wrong one costs a little time.
---@param words string[] of a run
local function begin_sandbox(words)
  local image = guess_image(words)
  local name = words[2] == "--" and "dev" or words[2]
  if image then
    require("pcsh.backends.native.head_start").begin(image ~= "host")
  elseif require("pcsh.kinds").name.accepts(name) then
    require("pcsh.backends.native.early_call").begin(name)
  end
end

---@return string[] words none if the user leaves
local function choose()
  local console = require("pcsh.console")
  if not console.is_terminal(0) or not console.is_terminal(1) then
    return { "status" }
  end
  require("pcsh.config").load()
  return require("pcsh.cli.selector").choose() or {}
end

---@param words string[]
---@return integer status
local function run(words)
  if words[1] == "--version" then
    print("pcsh " .. require("pcsh.version"))
    return 0
  elseif words[1] == "--net" and ON_LINUX then
    return require("pcsh.net.helper").main(words)
  end
  require("pcsh.builtins")()
  if words[1] == "--bridge" then
    require("pcsh.config").reserve_stdout()
    return require("pcsh.agent.bridge")()
  elseif #words == 0 then
    words = choose()
  elseif words[1]:find("/", 1, true) then
    -- From `#!/usr/bin/env pcsh`.
    table.insert(words, 1, "do")
  end
  return #words > 0 and require("pcsh.cli.run_words")(words) or 0
end

---@param words string[]
---@return integer status
return function(words)
  if ON_LINUX and words[1] == "run" then
    begin_sandbox(words)
  end
  local signals = require("pcsh.exec.signals")
  local status = run(words)
  signals.note_exit(status)
  io.stdout:flush()
  return signals.finish(status)
end
