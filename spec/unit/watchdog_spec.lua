local task = require("pcsh.task")
local uv = require("luv")

local library = assert(package.searchpath("pcsh.host", package.cpath))
local watchdog = assert(package.loadlib(library, "luaopen_pcsh_watchdog"))()

local USR1 = 10

-- Only code from a file is stopped, as the chunk's name claims to be.
local function interrupts(before_focus)
  local script = [[
    local watchdog, before_focus = ...
    before_focus()
    watchdog.focus(true)
    for _ = 1, 100 do end
    watchdog.focus(false)
  ]]
  local ok, problem = pcall(assert(load(script, "@recipe.lua")), watchdog, before_focus)
  watchdog.focus(false)
  return not ok and problem
end

describe("a signal that comes while no code is in focus", function()
  local handle, heard

  local function signal()
    heard = false
    uv.kill(uv.os_getpid(), USR1)
  end

  local function hear()
    assert.is_true(task.retry(5000, function()
      return heard
    end))
  end

  setup(function()
    handle = uv.new_signal()
    handle:start(USR1, function()
      heard = true
      watchdog.heard()
    end)
    watchdog.chain_signal(USR1)
  end)

  teardown(function()
    handle:close()
    uv.run("nowait")
  end)

  it("is left to the event loop, if that has a turn", function()
    signal()
    assert.is_false(interrupts(hear))
    assert.is_nil(watchdog.caught())
  end)

  it("otherwise stops the next code in focus, once", function()
    assert.matches("^recipe.lua:%d+: interrupted$", interrupts(signal))
    assert.equal(USR1, watchdog.caught())
    assert.is_false(interrupts(function() end))
    hear()
  end)
end)
