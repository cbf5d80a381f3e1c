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
---@param program string
---@param workdir string
return function(sandbox, program, workdir)
  local real = not sandbox.site.image and find_on_host(program, workdir)
  local decision = real and file_policy.decide(sandbox.policy, "read", real)
  if real and decision and decision.verdict == "ask" then
    local target = require("pcsh.policy.toolchains").installation((path.split(real))) or real
    prompts.block(sandbox, { kind = "read", target = target, rule = decision.rule })
  end
end
