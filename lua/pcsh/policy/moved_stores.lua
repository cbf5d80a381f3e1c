-- The credential stores that a variable has moved within home, as to a folder that is shown.

local defaults = require("pcsh.policy.defaults")
local path = require("pcsh.path")
local places = require("pcsh.places")

---What each variable stands in for.
-- stylua: ignore
local USUAL = {
  XDG_CONFIG_HOME = "~/.config", XDG_DATA_HOME = "~/.local/share", XDG_CACHE_HOME = "~/.cache",
  AWS_SHARED_CREDENTIALS_FILE = "~/.aws", AZURE_CONFIG_DIR = "~/.azure", CARGO_HOME = "~/.cargo",
  CLAUDE_CONFIG_DIR = "~/.claude", CLOUDSDK_CONFIG = "~/.config/gcloud", CODEX_HOME = "~/.codex",
  DOCKER_CONFIG = "~/.docker", GH_CONFIG_DIR = "~/.config/gh", GNUPGHOME = "~/.gnupg",
  HF_HOME = "~/.cache/huggingface", KUBECONFIG = "~/.kube", NETRC = "~/.netrc",
  NPM_CONFIG_USERCONFIG = "~/.npmrc", PASSWORD_STORE_DIR = "~/.password-store",
  PGPASSFILE = "~/.pgpass", PI_CODING_AGENT_DIR = "~/.pi/agent",
}

---@param place string absolute
---@return string? rule for it, if it is beneath home
local function in_home(place)
  local home = path.within_any(place, { places.home() })
  return home and home ~= place and "~" .. place:sub(#home + 1) or nil
end

---Elsewhere nothing is shown unasked, and a variable may well name /dev/null.
---@return table<string, string> moved the built-in rule that each path, from ~, is for
return function()
  local moved = {}
  for variable, usual in pairs(USUAL) do
    -- KUBECONFIG is a list.
    for place in (os.getenv(variable) or ""):gmatch("%f[^:%z]/[^:]*") do
      local folder = in_home(path.absolute(place, "/"))
      for _, rule in ipairs(folder and folder ~= usual and defaults.private or {}) do
        if path.within(rule, usual) then
          moved[folder .. rule:sub(#usual + 1)] = rule
        end
      end
    end
  end
  return moved
end
