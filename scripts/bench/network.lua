-- A client in a sandbox against the same client outside, with one server on the host's loopback.
package.path = "../../spec/?.lua;" .. package.path
local Process = require("support.process")
local uv = require("luv")

local ROUNDS, MEBIBYTES, CONNECTIONS = 7, 1024, 1000
local AT_LEAST = 0.6

---@param argv string[]
---@param bench Bench
---@return number ...
local function figures(argv, bench)
  local env = { HOME = bench.home, PATH = "/usr/bin:/bin" }
  local result = Process.run(argv, { cwd = bench.project, env = env, deadline = 120 })
  assert(result.code == 0, result.stderr)
  local first, second = result.stdout:match("(%S+)%s*(%S*)")
  return assert(tonumber(first)), tonumber(second) or 0
end

---In turns, so that a drift in the machine's speed hits both.
---@param bench Bench
---@param client string[]
---@return number inside median seconds
---@return number outside
---@return number first of the first connection inside
local function time(bench, client)
  local run = { bench.pcsh, "run", "dev", "--allow-net", "localhost:" .. client[3], "--" }
  local inside, outside, first = {}, {}, {}
  for round = 1, ROUNDS do
    inside[round], first[round] = figures(table.move(client, 1, #client, 7, run), bench)
    outside[round] = figures(client, bench)
  end
  return bench.median(inside), bench.median(outside), bench.median(first)
end

---@param bench Bench
return function(bench)
  local load, source = bench.project .. "/tcp-load", uv.cwd() .. "/../../spec/support/tcp_load.c"
  bench:run({ "gcc", "-std=c11", "-D_GNU_SOURCE", "-O2", "-o", load, source })
  local server <close> = Process.start({ load, "serve" }, { stdin = true })
  server:await_output("\n")
  local port = server:stdout():match("%d+")

  for _, direction in ipairs({ "down", "up" }) do
    local inside, outside = time(bench, { load, direction, port, tostring(MEBIBYTES) })
    local detail = "times as long as outside: %.2f of its throughput (%.0f MiB/s against %.0f)"
    detail = detail:format(outside / inside, MEBIBYTES / inside, MEBIBYTES / outside)
    bench:report(("1 GiB %sloaded"):format(direction), inside / outside, 1 / AT_LEAST, detail)
  end

  local inside, outside, first = time(bench, { load, "connect", port, tostring(CONNECTIONS) })
  local detail = "ms more than outside (%.3f against %.3f; a run's first takes %.1f)"
  detail = detail:format(inside * 1000, outside * 1000, first * 1000)
  bench:report("a new connection", (inside - outside) * 1000, 0.2, detail)
  os.remove(load)
end
