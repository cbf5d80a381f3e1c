-- Explains a program that is on the host's PATH, and missing inside.

local uv = require("luv")
local files = require("pcsh.policy.files")
local host = require("pcsh.host")
local prompts = require("pcsh.policy.prompts")

---Reports it as blocked if it is hidden, as when a link in ~/.local/bin leads elsewhere.
---@param sandbox pcsh.Sandbox
---@param program string
return function(sandbox, program)
  local search_path = not sandbox.site.image and not program:find("/") and os.getenv("PATH") or ""
  for folder in search_path:gmatch("%f[^:%z]/[^:]*") do
    local real = host.real_path(folder .. "/" .. program)
    if real and uv.fs_access(real, "X") then
      local decision = files.decide(sandbox.policy, "read", real)
      if decision.verdict == "ask" then
        prompts.block(sandbox, { kind = "read", target = real, rule = decision.rule })
      end
      return
    end
  end
end
