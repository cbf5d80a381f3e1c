-- Explains a program that the host has, and that is missing inside.

local uv = require("luv")
local host = require("pcsh.host")
local path = require("pcsh.path")

local NOT_FOUND, MOST_BYTES, FIRST_LINE_BYTES = 127, 4096, 256

---@param program string
---@param workdir string
---@return string? real
local function find_on_host(program, workdir)
  local candidates = { program:find("/") and path.absolute(program, workdir) or nil }
  for folder in (not candidates[1] and os.getenv("PATH") or ""):gmatch("%f[^:%z]/[^:]*") do
    candidates[#candidates + 1] = folder .. "/" .. program
  end
  for _, candidate in ipairs(candidates) do
    local real = host.real_path(candidate)
    if real and host.file_kind(real) == "file" and uv.fs_access(real, "X") then
      return real
    end
  end
end

---Reports it as blocked if it is hidden, as when a link in ~/.local/bin or in a virtual environment
---leads elsewhere. One that is part of an installation needs all of that.
---@param sandbox pcsh.Sandbox
---@param real? string
---@return true? is_hidden
local function block_if_hidden(sandbox, real)
  local decision = real and require("pcsh.policy.files").decide(sandbox.policy, "read", real)
  if real and decision and decision.verdict == "ask" then
    local target = require("pcsh.policy.toolchains").installation((path.split(real))) or real
    local entry = { kind = "read", target = target, rule = decision.rule }
    require("pcsh.policy.prompts").block(sandbox, entry)
  end
  return decision and decision.verdict ~= "allow" or nil
end

---@param script? string
---@return string? real
local function interpreter_of(script)
  local start = script and require("pcsh.files").read_plain(script, FIRST_LINE_BYTES) or ""
  local named = start:match("^#!%s*(/[^%s%z]*)")
  return named and find_on_host(named, "/")
end

---A shell says only by its status that it missed a program, so any word of its script may be that.
---@param argv string[]
---@return string[]
local function names_in(argv)
  local names, seen = {}, {}
  for word in table.concat(argv, " "):sub(1, MOST_BYTES):gmatch("[%w_.+/-]+") do
    names[#names + 1] = not seen[word] and not word:find("/") and word or nil
    seen[word] = true
  end
  return names
end

---@param sandbox pcsh.Sandbox
---@param outcome pcsh.WorkerOutcome of a command that failed
---@param result pcsh.RunResult
return function(sandbox, outcome, result)
  local plan, image, venv = sandbox.plan, sandbox.site.image, os.getenv("VIRTUAL_ENV")
  local workdir = require("pcsh.backends.native.launch").workdir(plan, sandbox.site)
  local program = outcome.errno == "ENOENT" and tostring(outcome.step[2]) or nil
  if not image then
    local suspects = not program and outcome.status == NOT_FOUND and names_in(plan.command or {})
      or { program }
    -- Where an active environment's Python is hidden, PATH leads on to the system's.
    suspects[#suspects + 1] = not program and venv and venv .. "/bin/python" or nil
    for _, suspect in ipairs(suspects) do
      local real = find_on_host(suspect, workdir)
      if not block_if_hidden(sandbox, real) then
        block_if_hidden(sandbox, interpreter_of(real))
      end
    end
  elseif program and plan.shell then
    result.problem = "the image has no shell; start its programs with `pcsh run`"
  elseif program and image.workdir and not plan.workdir and plan.project then
    if program:find("^[^/]+/") and find_on_host(program, plan.project.current) then
      local hint = "%s; the image starts in %q, so give %s as . to start here"
      local field = (sandbox.context.spell or tostring)("workdir")
      result.problem = require("pcsh.text").format(hint, result.problem, workdir, field)
    end
  end
end
