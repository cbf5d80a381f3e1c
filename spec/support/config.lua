-- Writes Lua config into a world. Each file starts by requiring pcsh, on its first line, so that
-- the lines of a spec's text are the file's.
local expect = require("support.expect")
local files = require("support.files")

local config = {}

local PREAMBLE = 'local pcsh = require("pcsh"); '

-- The user's init.lua.
function config.user(world, text)
  return files.write(world.home .. "/.config/pcsh/init.lua", PREAMBLE .. text)
end

-- A pcsh.lua that nobody has trusted.
function config.untrusted(world, text, folder)
  return files.write((folder or world.project) .. "/pcsh.lua", PREAMBLE .. text)
end

function config.trust(world, folder)
  return expect.success(world:pcsh({ "trust" }, { cwd = folder }))
end

-- A trusted pcsh.lua.
function config.project(world, text, folder)
  local path = config.untrusted(world, text, folder)
  config.trust(world, folder)
  return path
end

-- A script for `pcsh do`, outside the project.
function config.script(world, text)
  return files.write(world.root .. "/script.lua", PREAMBLE .. text)
end

-- Runs such a script to its end.
function config.run_script(world, text, ...)
  return world:pcsh({ "do", config.script(world, text), ... })
end

return config
