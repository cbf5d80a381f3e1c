local World = require("support.world")
local files = require("support.files")
local git_config = require("pcsh.policy.git_config")
local property = require("support.property")

describe("git's config", function()
  local world = World.per_spec()

  -- stylua: ignore
  local HEADERS = {
    "[core]", "[Core]", "[my-tool]", "[core.Old]", '[includeIf "gitdir:~/a b/"]', '[a "x]\\"]y"]',
    '[a "\\\\"]', '[a  ""]', "# [core]", "",
  }
  local NAMES = { "hooksPath", "path", "a-2", "#path", ";path" }
  -- No bare tab: whether git makes it a space depends on its version.
  -- stylua: ignore
  local PARTS = {
    "a", "/é", " ", "  ", "#", ";", "=", "[b]", '""', '" a\t"', '"#;"', '"a\\\nb"', "\\\n", "\\\\",
    '\\"', "\\n", "\\t", "\\\npath = x",
  }

  local function any_line()
    local value = table.concat(property.list(5, function()
      return property.pick(PARTS)
    end))
    local setting = property.pick(NAMES) .. property.pick({ "=", " = ", "\t=" }) .. value
    local header = property.pick(HEADERS)
    return property.pick({ header, header .. " " .. setting, "\t" .. setting, setting, "flag" })
  end

  local function as_git_reads(file)
    local listed = world:host({ "git", "config", "--list", "-z", "--file", file })
    local settings = {}
    for key, value in listed.stdout:gmatch("([^\n%z]*)\n(%Z*)%z") do
      settings[#settings + 1] = { key = key:gsub("%..*%.", ".*."), value = value }
    end
    return listed.code == 0 and settings
  end

  it("is read as git reads it", function()
    local compared = 0
    property.holds(function()
      local text = "[top]\n" .. table.concat(property.list(6, any_line), "\n")
      text = property.pick({ "", "\u{FEFF}" }) .. text:gsub("\n", property.pick({ "\n", "\r\n" }))
      local file = files.write(world.home .. "/config", text .. property.pick({ "", "\n" }))
      local expected = as_git_reads(file)
      if expected then
        assert.same(expected, git_config.read(file))
        compared = compared + 1
      end
    end, 400)
    assert.is_true(compared > 300)
  end)
end)
