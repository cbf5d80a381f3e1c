local files = require("support.files")
local references = require("pcsh.config.references")
local World = require("support.world")

describe("the files that a text may load", function()
  local world = World.per_spec()

  local function found(text)
    for _, name in ipairs({ "a.lua", "b.lua", "pcsh.lua", "os.lua", "t/x.lua", "t/y/init.lua" }) do
      files.write(world.project .. "/" .. name, "")
    end
    local names = {}
    for index, file in ipairs(references.scanner(world.project, {})(text)) do
      names[index] = file:sub(#world.project + 2)
    end
    return table.concat(names, " ")
  end

  -- stylua: ignore
  for text, expected in pairs({
    ['require("a") print("b")'] = "a.lua",
    ["require 'a'; require[==[b]==]"] = "a.lua b.lua",
    ['require( -- why\n "a")'] = "a.lua",
    ['-- require("a")\n--[[ require("a")\n]] require("b")'] = "b.lua",
    ['print("\\" -- require(\'a\')") require("b")'] = "b.lua",
    ['x = 1 - t[1] required("a")'] = "",
    ['require("pcsh") require("os")'] = "",
    ['require("t." .. name)'] = "t/x.lua t/y/init.lua",
    ['for _, name in ipairs({ "a", "c" }) do require(name) end'] = "a.lua",
    ['dofile(root .. "/t/x.lua")'] = "t/x.lua",
    ['require("a") --[[ never closed'] = "a.lua",
    ['require("a") "never closed\\'] = "a.lua",
  }) do
    it(("are %q for: %s"):format(expected, text:gsub("\n", " ")), function()
      assert.equal(expected, found(text))
    end)
  end
end)
