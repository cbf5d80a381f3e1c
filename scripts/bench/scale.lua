-- A run with ten times the usual number of machines, images, rules and grants, against the usual.
package.path = "../../spec/?.lua;" .. package.path
local images = require("support.images")
local system = require("lib.system")

local USUAL = { machines = 3, images = 3, rules = 10, grants = 5 }

-- Flat, but for noise.
local AT_MOST = 1.1

local RULES = [[
require("pcsh").policy({
  filesystem = { deny_write = { %s } },
  network = { allowed_domains = { %s } },
})
]]

---@param pattern string
---@param count integer
---@return string
local function listed(pattern, count)
  local items = {}
  for number = 1, count do
    items[number] = pattern:format(number)
  end
  return table.concat(items, ", ")
end

---Half of the rules are for files. A grant is for a host, or for a file in turns.
---@param bench Bench
---@param times integer
local function fill(bench, times)
  local half = USUAL.rules * times // 2
  local config = RULES:format(listed('"*.secret%d"', half), listed('"host%d.test"', half))
  system.write(bench.home .. "/.config/pcsh/init.lua", config)
  for number = 1, USUAL.machines * times do
    bench:run({ bench.pcsh, "create", "host", "m" .. number })
  end
  for number = 1, USUAL.images * times do
    local image = images.build(bench.root .. "/image" .. number, { { { "n", tostring(number) } } })
    bench:run({ bench.pcsh, "image", "pull", image.reference })
  end
  for number = 1, USUAL.grants * times do
    local file = bench.home .. "/notes/" .. number
    system.write(file, "")
    local grant = number % 2 == 0 and { "read", file } or { "net", ("g%d.test"):format(number) }
    bench:run({ bench.pcsh, "allow", table.unpack(grant) })
  end
end

---@param usual Bench
return function(usual)
  local large <close> = usual.new(usual.pcsh, usual.root .. "-large")
  fill(usual, 1)
  fill(large, 10)
  for _, case in ipairs({ { "ephemeral", "--image", "host" }, { "machine", "m1" } }) do
    local run = { usual.pcsh, "run", table.unpack(case, 2) }
    table.move({ "--", "true" }, 1, 2, #run + 1, run)
    local ten, one = {}, {}
    for _ = 1, usual.ROUNDS do
      usual.time_round(large, {}, run, ten)
      usual.time_round(usual, {}, run, one)
    end
    local ten_ms, one_ms = usual.median(ten) * 1000, usual.median(one) * 1000
    local detail = ("times the usual (%.2f ms against %.2f)"):format(ten_ms, one_ms)
    usual:report(case[1] .. " run, ten times all", ten_ms / one_ms, AT_MOST, detail)
  end
end
