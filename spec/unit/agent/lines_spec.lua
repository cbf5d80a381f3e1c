local json = require("pcsh.json")
local lines = require("pcsh.agent.lines")
local property = require("support.property")

local function split(text, limit)
  local seen = {}
  local feed = lines.splitter({
    limit = limit,
    on_line = function(line)
      seen[#seen + 1] = line
    end,
    on_oversized = function(head, tail)
      seen[#seen + 1] = { head:sub(1, 1), tail:sub(-1) }
    end,
    on_end = function()
      seen[#seen + 1] = "end"
    end,
  })
  local from = 1
  while from <= #text do
    local size = math.random(40)
    feed(text:sub(from, from + size - 1))
    from = from + size
  end
  feed()
  return seen
end

describe("lines of JSON", function()
  it("come out the same wherever the chunks are cut", function()
    property.holds(function()
      local written = property.list(6, function()
        return json.encode(property.text())
      end)
      local text = table.concat(written, property.pick({ "\n", "\n \n" }))
        .. property.pick({ "", "\n" })
      written[#written + 1] = "end"
      assert.same(written, split(text))
    end)
  end)

  it("keep only the ends of one that is past the limit", function()
    property.holds(function()
      local fits, over = ("x"):rep(500), "<" .. ("x"):rep(math.random(499, 2000)) .. ">"
      assert.same(
        { fits, { "<", ">" }, "next", "end" },
        split(fits .. "\n" .. over .. "\nnext", 500)
      )
    end)
  end)
end)
