-- Gives a world the stand-in for Apple's CLI that is in apple/. Its settings:
--   service           "running", "not running" or "unregistered"
--   nested_status     the shape that `system status` has from version 1.4.1
--   no_kernel
--   forwards_signals  as versions up to 1.2.2 fail to
--   hangs             a command, such as "machine list", that never answers
--   boot_ms           how long a boot takes
--   reboot_ms         and how long that of a machine that was stopped
--   pull_ticks        how many tenths of a second a pull takes; with pull_stalls, to no avail
local cjson = require("cjson")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local Fake = {}
Fake.__index = Fake

local LAUNCHER = [[
#!/bin/sh
here=${0%/*}
exec lua5.4 "$(readlink "$here/main.lua")" "$here" "$here/guest-exec" "$@"
]]

function Fake.new(world)
  local folder = world.root .. "/apple"
  local self = setmetatable({ world = world, folder = folder }, Fake)
  self.program = files.write(folder .. "/container", LAUNCHER, "755")
  files.link(folder .. "/main.lua", uv.cwd() .. "/spec/support/apple/main.lua")
  files.link(folder .. "/guest-exec", uv.cwd() .. "/build/guest-exec")
  files.write(folder .. "/calls", "")
  self:set({})
  world.env.PCSH_APPLE_CONTAINER = self.program
  return world:own(self)
end

-- Replaces all the settings.
function Fake:set(settings)
  local path = self.folder .. "/settings.json"
  assert(uv.fs_rename(files.write(path .. ".new", cjson.encode(settings)), path))
end

function Fake:argv(args)
  return table.move(args, 1, #args, 2, { self.program })
end

-- Calls the CLI as a user would.
function Fake:cli(args, options)
  return self.world:host(self:argv(args), options)
end

function Fake:machines()
  return expect.json(self:cli({ "machine", "list", "--format", "json" }))
end

function Fake:containers()
  return expect.json(self:cli({ "list", "--all", "--format", "json" }))
end

-- The arguments of each call so far that began with these words.
function Fake:calls(...)
  local calls, start = {}, table.concat({ ... }, " ")
  for line in (files.read(self.folder .. "/calls") or ""):gmatch("[^\n]+") do
    local words = cjson.decode(line)
    calls[#calls + 1] = table.concat(words, " "):sub(1, #start) == start and words or nil
  end
  return calls
end

-- The options of the last such call, as one text with a space around each.
function Fake:options(...)
  local calls = self:calls(...)
  return " " .. table.concat(calls[#calls], " "):match("^(.-) %-%- ") .. " "
end

-- Ends every guest, by the pids that the fake noted. A late call then starts nothing.
function Fake:close()
  self:set({ service = "not running" })
  for _, kind in ipairs({ "/machines/", "/containers/" }) do
    for _, name in ipairs(files.list(self.folder .. kind)) do
      local pid = (files.read(self.folder .. kind .. name) or ""):match('"pid":(%d+)')
      if pid and (files.read("/proc/" .. pid .. "/cmdline") or ""):find(self.folder, 1, true) then
        uv.kill(tonumber(pid), "sigkill")
      end
    end
  end
end

return Fake
