-- main.lua FOLDER HELPER ARG...: a strict stand-in for Apple's `container` 1.2.2, which really runs
-- commands. It has only the options that pcsh might use, and refuses the rest. support.fake_apple
-- sets it up, and lists its settings.
package.path = arg[0]:gsub("support/apple/main%.lua$", "?.lua;") .. package.path

local cjson = require("cjson")
local state = require("support.apple.state")
local uv = require("luv")

local words = table.move(arg, 3, #arg, 1, {})
local APPEND = uv.constants.O_WRONLY | uv.constants.O_APPEND
uv.fs_write(assert(uv.fs_open(state.folder .. "/calls", APPEND, 0)), cjson.encode(words) .. "\n")

local function print_status()
  local status = state.settings.service or "running"
  local version = status == "running" and "container-apiserver version 1.2.2" or ""
  local report = { status = status, appRoot = "", installRoot = "", apiServerVersion = version }
  if state.settings.nested_status then
    report = { status = status, client = { version = "1.4.1" }, paths = { appRoot = "" } }
  end
  print(cjson.encode(report))
  os.exit(status == "running" and 0 or 1)
end

local name, options, rest = require("support.apple.grammar")(words)
if os.getenv("CONTAINER_DEBUG") then
  io.stderr:write("2026-08-10T09:00:00.000Z debug logging\n")
end
if name == state.settings.hangs then
  uv.sleep(60 * 1000)
elseif name == "system status" then
  print_status()
end
state.need_service()
local command = require("support.apple.images").commands[name]
  or require("support.apple.machines")[name]
  or require("support.apple.containers")[name]
command(options, rest)
os.exit(0)
