-- Running, creating and pulling images: against bubblewrap, `host`, and skopeo with umoci.
package.path = "../../spec/?.lua;" .. package.path
local Process = require("support.process")
local Registry = require("support.registry")
local images = require("support.images")
local poll = require("support.poll")
local system = require("lib.system")

-- How far two timings of the same work may differ.
local NOISE = 1.1

---@param bench Bench
---@param debian string
local function compare_runs(bench, debian)
  bench:compare({
    name = "ephemeral run of an image",
    command = { bench.pcsh, "run", "--image", debian, "--", "true" },
    peer = bench.BUBBLEWRAP,
    peer_name = "bubblewrap",
    at_most = 1.4,
  })
  bench:run({ bench.pcsh, "create", debian, "debian" })
  bench:compare({
    name = "run in an image's machine",
    command = { bench.pcsh, "run", "debian", "--", "true" },
    peer = { bench.pcsh, "run", "dev", "--", "true" },
    peer_name = "a machine on host",
    at_most = 1,
  })
  bench:run({ bench.pcsh, "remove", "debian", "--force" })
end

---@param bench Bench
---@param debian string
---@param busybox string
local function compare_creates(bench, debian, busybox)
  bench:compare({
    name = "create from Debian",
    command = { bench.pcsh, "create", debian, "new" },
    peer = { bench.pcsh, "create", busybox, "new" },
    peer_name = "from BusyBox",
    at_most = NOISE,
    rounds = 5,
    runs = 10,
    flags = { "--prepare", [[sh -c '"$PCSH" remove new --force || true']] },
  })
  bench:run({ bench.pcsh, "remove", "new", "--force" })
end

---@param bench Bench
---@param debian string
local function compare_pulls(bench, debian)
  local peer = 'skopeo copy --src-tls-verify=false "docker://$1" oci:"$HOME/layout":debian'
    .. ' && umoci unpack --rootless --image "$HOME/layout":debian "$HOME/bundle"'
  -- The sync keeps one side's writes out of the other's time.
  local clear = [[sh -c '"$PCSH" image prune && rm -rf ~/layout ~/bundle && sync -f ~']]
  bench:compare({
    name = "pull and unpack Debian",
    command = { bench.pcsh, "image", "pull", debian },
    peer = { "sh", "-c", peer, "sh", debian },
    peer_name = "skopeo and umoci",
    at_most = 1,
    rounds = 2,
    runs = 2,
    flags = { "--prepare", clear },
  })
end

---The peaks so far of pcsh's own processes, added up.
---@param pid integer|string
---@return integer KiB
local function own_memory(pid)
  local status = system.read(("/proc/%s/status"):format(pid)) or ""
  local total = status:find("^Name:%s*pcsh\n") and tonumber(status:match("VmHWM:%s*(%d+)")) or 0
  for child in (system.read(("/proc/%s/task/%s/children"):format(pid, pid)) or ""):gmatch("%d+") do
    total = total + own_memory(child)
  end
  return total
end

---@param bench Bench
---@param debian string
local function measure_memory(bench, debian)
  bench:run({ bench.pcsh, "image", "prune" })
  local argv, peak = { bench.pcsh, "image", "pull", debian }, 0
  local pull <close> = Process.start(argv, { env = { HOME = bench.home } })
  poll.within(600, function()
    peak = math.max(peak, own_memory(pull.pid))
    return pull.exit
  end)
  assert(pull:wait().code == 0, pull:stderr())
  bench:report("memory while pulling", peak / 1024, 64, "MiB, without skopeo's")
end

---@param bench Bench
return function(bench)
  local registry <close> = Registry.start(bench.root .. "/registry")
  registry:run_in_background()
  local layer = images.debian_layer("../../.tools")
  local debian = registry:push(images.build(bench.root .. "/debian", { layer }), "debian")
  local busybox = registry:push(images.busybox(bench.root .. "/busybox"), "busybox")
  table.insert(bench.env, "PCSH=" .. bench.pcsh)
  bench:run({ bench.pcsh, "image", "pull", debian })
  bench:run({ bench.pcsh, "image", "pull", busybox })
  bench:run({ "sync", "--file-system", bench.home })
  compare_runs(bench, debian)
  compare_creates(bench, debian, busybox)
  compare_pulls(bench, debian)
  measure_memory(bench, debian)
end
