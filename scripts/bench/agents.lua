-- What an agent pays for a sandboxed command: against srt, and over MCP against the command line.
local cjson = require("cjson")
local system = require("lib.system")
local uv = require("luv")

local ROUNDS, RUNS = 10, 30
local SETTINGS = "/.pi/agent/sandbox.json"

---Both read this format, so one text gives them the same policy.
local POLICY = cjson.encode({
  network = {
    allowedDomains = { "github.com", "*.github.com" },
    deniedDomains = { "gist.github.com" },
  },
  filesystem = {
    denyRead = { "~/.ssh" },
    allowWrite = { "." },
    denyWrite = { ".env", ".env.*", "*.pem", "*.key" },
  },
})

---@param bench Bench
local function against_srt(bench)
  local tools = assert(uv.fs_realpath("../../.tools"))
  local settings = bench.home .. SETTINGS
  local srt = tools .. "/srt/node_modules/.bin/srt"
  bench:compare({
    name = "sandboxed true",
    command = { bench.pcsh, "run", "--image", "host", "--", "true" },
    peer = { tools .. "/node/bin/node", srt, "--settings", settings, "true" },
    peer_name = "srt",
    at_most = 1 / 50,
    rounds = 4,
    runs = 5,
  })
  assert(os.remove(settings))
end

---Starts `pcsh mcp`.
---@param bench Bench
---@return fun(): number call makes one run, and gives its milliseconds
---@return fun() stop
local function serve(bench)
  local input, output, reply = assert(uv.new_pipe()), assert(uv.new_pipe()), ""
  local options =
    { args = { "mcp" }, cwd = bench.project, env = bench.env, stdio = { input, output, 2 } }
  local server = assert(uv.spawn(bench.pcsh, options, function() end))
  output:read_start(function(_, chunk)
    reply = reply .. (chunk or "\n")
  end)
  -- So that other programs can be run to their end meanwhile.
  server:unref()
  output:unref()
  local arguments = { action = "run", machine = "dev", command = { "true" } }
  local params = { name = "container_sandbox", arguments = arguments }
  local request = cjson.encode({ jsonrpc = "2.0", id = 1, method = "tools/call", params = params })
  local function call()
    output:ref()
    local started = uv.hrtime()
    input:write(request .. "\n")
    while reply:sub(-1) ~= "\n" do
      uv.run("once")
    end
    local elapsed = (uv.hrtime() - started) / 1e6
    output:unref()
    assert(cjson.decode(reply).result.structuredContent.exitCode == 0, reply)
    reply = ""
    return elapsed
  end
  return call, function()
    input:close()
    output:close()
    server:close()
    uv.run()
  end
end

---@param bench Bench
local function over_mcp(bench)
  local command = { bench.pcsh, "run", "dev", "--", "true" }
  local call, stop = serve(bench)
  local typed, served = {}, {}
  for _ = 1, ROUNDS do
    bench:time_round({ runs = RUNS }, command, typed)
    for _ = 1, RUNS do
      served[#served + 1] = call()
    end
  end
  stop()
  local typed_ms, served_ms = bench.median(typed) * 1000, bench.median(served)
  local detail = ("ms more than the command line (%.2f ms against %.2f)"):format(
    served_ms,
    typed_ms
  )
  bench:report("run over MCP", served_ms - typed_ms, 1, detail)
end

---@param bench Bench
return function(bench)
  system.write(bench.home .. SETTINGS, POLICY)
  -- The finer measurement first, before the load of srt.
  over_mcp(bench)
  against_srt(bench)
end
