-- How well-known programs use the paths among their words.

---@class pcsh.Habits
---@field looks? true it looks whether a path exists before it reads it, and gives up if it doesn't
---@field takes? true it needs what is in a path, so the path's cover won't do
---@field makes_last? true its last word is what it makes
---@field probes? true with it a script shows that it can do without the path
---@field is_shell? true
---@field wraps? true it runs the command that follows its options, settings and numbers
---@field outputs? string[] patterns for the options whose value it writes
---@field others? string[] and for those whose value is no path

local COMPILER = { looks = true, outputs = { "%-o", "%-MF" } }
local PIP = { looks = true, outputs = { "%-%-prefix", "%-%-target" } }
local LOOKER, ENTERER = { looks = true }, { looks = true, takes = true }
local COPIER = { looks = true, takes = true, makes_last = true, outputs = { "%-t" } }
local MOVER = { makes_last = true, outputs = { "%-t" } }
local PROBER, SHELL, WRAPPER = { probes = true }, { is_shell = true }, { wraps = true }
local UNKNOWN = { outputs = { "%-o" } }

-- stylua: ignore
---@type table<string, pcsh.Habits>
local HABITS = {
  diff = LOOKER, du = LOOKER, file = LOOKER, find = LOOKER, ls = LOOKER, realpath = LOOKER,
  stat = LOOKER, ctest = LOOKER,
  cd = ENTERER, pushd = ENTERER,
  cp = COPIER, install = COPIER, ln = MOVER, mv = MOVER,
  rsync = { looks = true, takes = true, makes_last = true },
  sort = { looks = true, outputs = { "%-o" } },
  tree = { looks = true, outputs = { "%-o" } },
  tar = { looks = true, outputs = { "%-?%a*f" } },
  rg = { looks = true, others = { "%-[bcCeg]" } },
  git = { outputs = { "%-o" }, others = { "%-[bcCego]", "%-%-branch", "%-%-depth" } },
  ["c++"] = COMPILER, cc = COMPILER, clang = COMPILER, ["clang++"] = COMPILER, ["g++"] = COMPILER,
  gcc = COMPILER,
  -- It reads the cache in its `-B` folder, and starts a new one if it finds none.
  cmake = { looks = true, outputs = { "%-%-install%-prefix", "%-%-prefix", "%-%-target" } },
  pip = PIP, pip3 = PIP,
  ["["] = PROBER, ["[["] = PROBER, mkdir = PROBER, tee = PROBER, test = PROBER, touch = PROBER,
  ash = SHELL, bash = SHELL, dash = SHELL, ksh = SHELL, sh = SHELL, zsh = SHELL,
  busybox = WRAPPER, command = WRAPPER, env = WRAPPER, ionice = WRAPPER, nice = WRAPPER,
  nohup = WRAPPER, setsid = WRAPPER, stdbuf = WRAPPER, time = WRAPPER, timeout = WRAPPER,
}

---@param program string
---@return pcsh.Habits
return function(program)
  return HABITS[program] or UNKNOWN
end
