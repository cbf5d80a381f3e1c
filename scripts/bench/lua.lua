-- What config adds to a run, and how a recipe's runs compare with xargs over bubblewrap.
local system = require("lib.system")

local RUNS, WARM_RUNS = 1000, 100

local SANDBOX = [[
pcsh.sandbox("app@", {
  image = "node:22",
  size = "small",
  setup = { { "npm", "install", "-g", "pnpm" } },
  env = { CI = "1", NPM_TOKEN = true },
  filesystem = { allow_read = { "~/notes" }, deny_write = { "migrations/" } },
  network = { allowed_domains = { "api.test" }, publish = { 3000 } },
})

]]

local RECIPE = [[
pcsh.recipe("matrix@", {
  help = "Test on each Node version",
  flags = { { name = "jobs", value = "N", default = "2" } },
  run = function(args)
    local results = pcsh.map({ "20", "22" }, function(version)
      return pcsh.run({ image = "node:" .. version, command = { "npm", "test" } })
    end, { jobs = tonumber(args.jobs) })
    return results[1].ok and results[2].ok
  end,
})

]]

local RULES = [[
local pcsh = require("pcsh")

pcsh.tier("huge", { cpus = 16, memory = "16G" })
pcsh.alias("x", { "run", "dev", "--" })

-- For every sandbox.
pcsh.policy({
  filesystem = { deny_write = { "secrets/" } },
  network = { denied_domains = { "gist.github.com" } },
})

pcsh.check("no-publish", function(request)
  if request.action == "run" and request.command[2] == "publish" then
    return "publish from the host instead"
  end
end)

pcsh.command("hello", { help = "Greet", run = function() print("hello") end })

-- The team's sandboxes and recipes.
]]

-- It prints its resident memory, in KB, after the first runs and after them all.
local MANY_RUNS = [[
local pcsh = require("pcsh")
local numbers, warm = {}, tonumber(arg[2])
for number = 1, tonumber(arg[1]) do
  numbers[number] = number
end
pcsh.map(numbers, function(number)
  assert(pcsh.run({ image = "host", command = { "true" } }).ok)
  if number == warm or number == #numbers then
    local status <close> = io.open("/proc/self/status")
    print(status:read("a"):match("VmRSS:%s*(%d+)"))
  end
end, { jobs = 2 })
]]

---@return string text of 100 lines
local function config()
  local text = RULES
  for number = 1, 4 do
    text = text .. (SANDBOX .. RECIPE):gsub("@", number)
  end
  assert(select(2, text:gsub("\n", "")) == 100)
  return text
end

---@param bench Bench
local function cost_of_config(bench)
  local configured = setmetatable({ project = bench.project .. "2" }, { __index = bench })
  bench:run({ "git", "clone", "--quiet", ".", configured.project })
  system.write(configured.project .. "/pcsh.lua", config())
  configured:run({ bench.pcsh, "trust" })

  local run, with, without = { bench.pcsh, "run", "--image", "host", "--", "true" }, {}, {}
  for _ = 1, bench.ROUNDS do
    bench.time_round(configured, {}, run, with)
    bench.time_round(bench, {}, run, without)
  end
  local with_ms, without_ms = bench.median(with) * 1000, bench.median(without) * 1000
  local detail = ("times a run with none (%.2f ms against %.2f)"):format(with_ms, without_ms)
  bench:report("run with a 100-line pcsh.lua", with_ms / without_ms, 1.1, detail)
end

---@param bench Bench
return function(bench)
  cost_of_config(bench)

  local script, numbers = bench.root .. "/many.lua", bench.root .. "/numbers"
  system.write(script, MANY_RUNS)
  system.write(numbers, ("1\n"):rep(RUNS))
  local recipe = { bench.pcsh, "do", script, tostring(RUNS), tostring(WARM_RUNS) }
  bench:compare({
    name = "recipe of 1,000 runs",
    command = recipe,
    peer = { "xargs", "-P2", "-n1", "-a", numbers, table.unpack(bench.BUBBLEWRAP) },
    peer_name = "xargs -P2 over bubblewrap",
    at_most = 1,
    rounds = 7,
    runs = 1,
  })

  local early, late = bench:run(recipe):match("(%d+)\n(%d+)")
  local detail = ("times that after %d runs (%d KB against %d)"):format(WARM_RUNS, late, early)
  bench:report("memory after 1,000 runs", tonumber(late) / tonumber(early), 1.05, detail)
end
