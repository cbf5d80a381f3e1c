-- Someone who follows the manual: a world with pcsh on PATH, on the near computer of
-- support.internet. So an example may use any port, and no public name leads to the real host.
local Internet = require("support.internet")
local World = require("support.world")
local assert = require("luassert")
local busted = require("busted")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local Reader = {}
Reader.__index = Reader

-- The far computer answers for these, with "far 80" on port 80.
local PUBLIC_HOSTS = [[
203.0.113.10 api.example.com registry.example.com api.anthropic.com gist.github.com
203.0.113.10 registry.npmjs.org deb.debian.org
]]

local DEADLINE = 120

-- Call it in a `describe`.
function Reader.per_spec()
  local internet, world = Internet.per_suite()
  busted.lazy_setup(function()
    local hosts = internet.folder .. "/hosts"
    files.write(hosts, files.read(hosts) .. PUBLIC_HOSTS)
  end)
  busted.before_each(function()
    world.env.PATH = uv.cwd() .. "/build:" .. world.env.PATH
  end)
  return setmetatable({ world = world }, Reader)
end

-- An example's text, with the world's paths for the manual's.
function Reader:localize(text)
  local world = self.world
  for _, place in ipairs({
    { "/home/%l+/app%f[%W]", world.project },
    { "/home/ada%f[%W]", world.home },
    { "/usr/local%f[%W]", world.root .. "/prefix" },
  }) do
    text = text:gsub(place[1], (place[2]:gsub("%%", "%%%%")))
  end
  return text
end

-- What `make install` does once pcsh is built.
function Reader:install()
  local argv =
    { uv.cwd() .. "/scripts/package/install", World.PCSH, "", self:localize("/usr/local") }
  expect.success(self.world:host(argv))
end

-- Makes a block the project's trusted pcsh.lua, with nothing added.
function Reader:configure(block)
  files.write(self.world.project .. "/pcsh.lua", block.text)
  config.trust(self.world)
end

function Reader:start(command)
  return self.world:spawn({ "sh", "-c", self:localize(command) })
end

function Reader:type(command)
  return self:start(command):wait(DEADLINE)
end

-- Types each command of a shell block, which must succeed. `outcomes` asks more of those that hold
-- a key: text that the output must have, or a function that is left to run the command itself.
function Reader:follow(block, outcomes)
  local unused = World.merge(outcomes or {})
  for _, command in ipairs(block.steps) do
    local outcome = ""
    for key, value in pairs(unused) do
      if command:find(key, 1, true) then
        outcome, unused[key] = value, nil
      end
    end
    if type(outcome) == "function" then
      outcome(command)
    else
      local result = self:type(command)
      assert.equal(0, result.code, ("$ %s\n%s%s"):format(command, result.stdout, result.stderr))
      expect.mentions(result.stdout, outcome)
    end
  end
  assert.is_nil(next(unused), "no command has this key of the outcomes")
end

-- An outcome for a server that the command publishes at `url`, and that runs until it is ended.
function Reader:serving(url, text)
  return function(command)
    local process = self:start("exec " .. command)
    poll.until_true(url .. " to answer", function()
      return process.exit or self.world:host(Internet.curl(url)).code == 0
    end, DEADLINE * poll.SLOWNESS)
    local answer = self.world:host(Internet.curl(url))
    process:kill("sigterm")
    expect.exit(143, process:wait())
    expect.output(text, answer)
  end
end

return Reader
