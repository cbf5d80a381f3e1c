-- Explains a program that the host has, and that is missing inside.

local uv = require("luv")
local file_policy = require("pcsh.policy.files")
local host = require("pcsh.host")
local path = require("pcsh.path")
local prompts = require("pcsh.policy.prompts")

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
    if real and uv.fs_access(real, "X") then
      return real
    end
  end
end

---Reports it as blocked if it is hidden, as when a link in ~/.local/bin or in a virtual environment
---leads elsewhere. One that is part of an installation needs all of that.
---@param sandbox pcsh.Sandbox
---@param real? string
local function block_if_hidden(sandbox, real)
  local decision = real and file_policy.decide(sandbox.policy, "read", real)
  if real and decision and decision.verdict == "ask" then
    local target = require("pcsh.policy.toolchains").installation((path.split(real))) or real
    prompts.block(sandbox, { kind = "read", target = target, rule = decision.rule })
  end
end

---@param sandbox pcsh.Sandbox
---@param program string
---@param result pcsh.RunResult
return function(sandbox, program, result)
  local plan, image = sandbox.plan, sandbox.site.image
  local workdir = require("pcsh.backends.native.launch").workdir(plan, sandbox.site)
  if not image then
    block_if_hidden(sandbox, find_on_host(program, workdir))
  elseif image.workdir and not plan.workdir and plan.project and program:find("^[^/]+/") then
    if result.problem and find_on_host(program, plan.project.current) then
      local hint = "%s; the image starts in %q, so give %s as . to start here"
      local field = (sandbox.context.spell or tostring)("workdir")
      result.problem = require("pcsh.text").format(hint, result.problem, workdir, field)
    end
  end
end
