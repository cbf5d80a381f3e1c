-- What a group of benchmarks is given: a lived-in home, a git project, and ways to time and report.
local cjson = require("cjson")
local system = require("lib.system")

---@class Bench
---@field pcsh string the binary
---@field root string a scratch folder
---@field home string
---@field project string where every command runs
---@field env string[]
---@field misses integer
local Bench = {}
Bench.__index = Bench

---The peer that start-up is measured against.
-- stylua: ignore
Bench.BUBBLEWRAP = {
  "bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
  "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "true",
}

-- Many short turns, since a virtual machine's speed changes within a second.
local RUNS = 10
Bench.ROUNDS = 100

-- An empty home would flatter pcsh, which has work to do for each of these.
local HOME_FILES = {
  [".bashrc"] = "",
  [".cache/app/blob"] = "",
  [".config/gh/hosts.yml"] = "",
  [".config/nvim/init.lua"] = "",
  [".gitconfig"] = "[user]\nname = Ada\nemail = ada@example.test\n",
  [".local/bin/tool"] = "",
  [".local/share/app/data"] = "",
  [".ssh/config"] = "",
  ["code/project/README.md"] = "A project.\n",
  ["code/project/src/main.c"] = "int main(void) {}\n",
}

---The home lies beside the scratch folder and not in it, to be nearly as shallow as a real one: a
---sandbox has to make each folder on the way to it.
---@param pcsh string
---@param root string
---@return Bench
function Bench.new(pcsh, root)
  local home = root .. "-home"
  system.mkdir(root)
  local self = setmetatable({
    pcsh = pcsh,
    root = root,
    home = home,
    project = home .. "/code/project",
    env = { "HOME=" .. home, "PATH=" .. home .. "/.local/bin:/usr/bin:/bin", "LANG=C.UTF-8" },
    misses = 0,
  }, Bench)
  for path, text in pairs(HOME_FILES) do
    system.write(home .. "/" .. path, text)
  end
  self:run({ "git", "init", "--quiet" })
  self:run({ "git", "add", "." })
  self:run({ "git", "commit", "--quiet", "--message", "Start" })
  return self
end

---@param argv string[]
---@return string stdout
function Bench:run(argv)
  return system.run(argv, self.project, self.env)
end

---@return { id: string, pid: number? }[]
function Bench:machines()
  return cjson.decode(self:run({ self.pcsh, "list", "--json" })).details.machines
end

function Bench:__close()
  for _, machine in ipairs(self:machines()) do
    self:run({ self.pcsh, "remove", machine.id, "--force" })
  end
  self:run({ self.pcsh, "image", "prune" })
end

---Prints one figure beside its target.
---@param name string
---@param value number
---@param at_most number
---@param detail string the unit, or what the figure is made of
function Bench:report(name, value, at_most, detail)
  local met = value <= at_most
  self.misses = self.misses + (met and 0 or 1)
  local line = "  %-28s %6.2f  target %5.2f  %-4s  %s"
  print(line:format(name, value, at_most, met and "ok" or "MISS", detail))
end

---hyperfine takes a command as one string, which it splits itself: -N means that no shell runs.
---@param argv string[]
---@return string
local function quote(argv)
  local words = {}
  for index, word in ipairs(argv) do
    words[index] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  return table.concat(words, " ")
end

---@param values number[]
---@return number
local function median(values)
  table.sort(values)
  return (values[(#values + 1) // 2] + values[#values // 2 + 1]) / 2
end

---@class Comparison
---@field name string
---@field command string[]
---@field peer string[]
---@field peer_name string
---@field at_most number the target for the command's median over the peer's
---@field rounds? integer
---@field runs? integer of each side in a round
---@field flags? string[] more for hyperfine, such as --output or --prepare

---Adds one round of times for `argv` to `times`.
---@param bench Bench
---@param comparison Comparison|{ runs?: integer, flags?: string[] }
---@param argv string[]
---@param times number[]
local function time_round(bench, comparison, argv, times)
  local export = bench.root .. "/times.json"
  -- The shell only drops hyperfine's warnings about outliers, which a median doesn't mind.
  local quietly = 'said=$("$@" 2>&1) || { echo "$said" >&2; exit 1; }'
  -- stylua: ignore
  bench:run({
    "sh", "-c", quietly, "sh", "hyperfine", "-N", "--style=none", "--warmup=1",
    "--runs=" .. (comparison.runs or RUNS), "--export-json", export, quote(argv),
    table.unpack(comparison.flags or {}),
  })
  local round = cjson.decode(assert(system.read(export))).results[1].times
  table.move(round, 1, #round, #times + 1, times)
end

-- For a group that times its other side itself.
Bench.time_round, Bench.median = time_round, median

---Times a command and its peer in turns, so that a drift in the machine's speed hits both.
---@param comparison Comparison
function Bench:compare(comparison)
  local ours, theirs = {}, {}
  for _ = 1, comparison.rounds or Bench.ROUNDS do
    time_round(self, comparison, comparison.command, ours)
    time_round(self, comparison, comparison.peer, theirs)
  end
  local our_ms, their_ms = median(ours) * 1000, median(theirs) * 1000
  local detail = ("times %s (%.2f ms against %.2f)"):format(comparison.peer_name, our_ms, their_ms)
  self:report(comparison.name, our_ms / their_ms, comparison.at_most, detail)
end

return Bench
