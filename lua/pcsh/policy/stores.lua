-- Where the credential stores are on the disk: at their usual places, and where a variable has
-- moved them, which may be a folder that is shown.

local base = require("pcsh.policy.base")
local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---What each variable stands in for.
-- stylua: ignore
local USUAL = {
  XDG_CONFIG_HOME = "~/.config", XDG_DATA_HOME = "~/.local/share", XDG_CACHE_HOME = "~/.cache",
  AWS_SHARED_CREDENTIALS_FILE = "~/.aws", AZURE_CONFIG_DIR = "~/.azure", CARGO_HOME = "~/.cargo",
  CLAUDE_CONFIG_DIR = "~/.claude", CLOUDSDK_CONFIG = "~/.config/gcloud", CODEX_HOME = "~/.codex",
  DOCKER_CONFIG = "~/.docker", GH_CONFIG_DIR = "~/.config/gh", GNUPGHOME = "~/.gnupg",
  HF_HOME = "~/.cache/huggingface", KUBECONFIG = "~/.kube", NETRC = "~/.netrc",
  NPM_CONFIG_USERCONFIG = "~/.npmrc", PASSWORD_STORE_DIR = "~/.password-store",
  PGPASSFILE = "~/.pgpass",
}

---@return table<string, string> stores the real path of each, by its rule
function M.usual()
  local stores = {}
  for _, rule in ipairs(host.without_missing(defaults.private, places.home(), {})) do
    stores[rule] = rule:find("^~/") and host.real_path(assert(base.expand(rule))) or nil
  end
  return stores
end

---A variable may name /dev/null or a whole prefix, or lead into a store that has its rule already.
---@param real string
---@param usual table<string, string>
---@return boolean
local function is_own_store(real, usual)
  for _, folder in ipairs({ select(2, places.home()), table.unpack(defaults.system) }) do
    if path.within(folder, real) then
      return false
    end
  end
  for _, store in pairs(usual) do
    if path.overlap(real, store) then
      return false
    end
  end
  return host.file_kind(real) ~= "other"
end

---@return table<string, string> stores the real path of each, by a rule that would name it
function M.moved()
  local stores, usual = {}, nil
  for variable, folder in pairs(USUAL) do
    -- KUBECONFIG is a list.
    for place in (os.getenv(variable) or ""):gmatch("%f[^:%z]/[^:]*") do
      for _, rule in ipairs(place ~= base.expand(folder) and defaults.private or {}) do
        local named = path.within(rule, folder)
          and path.absolute(place .. rule:sub(#folder + 1), "/")
        local real = named and host.real_path(named)
        if named and real then
          usual = usual or M.usual()
          local home = path.within_any(named, { places.home() })
          stores[home and "~" .. named:sub(#home + 1) or named] = is_own_store(real, usual) and real
            or nil
        end
      end
    end
  end
  return stores
end

return M
