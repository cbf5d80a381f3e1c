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
local function find_usual()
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

---@return string[] paths where the variables would have a store
local function named_by_variables()
  local named = {}
  for variable, usual in pairs(USUAL) do
    -- KUBECONFIG is a list.
    for place in (os.getenv(variable) or ""):gmatch("%f[^:%z]/[^:]*") do
      for _, rule in ipairs(place ~= base.expand(usual) and defaults.private or {}) do
        if path.within(rule, usual) then
          named[#named + 1] = path.absolute(place .. rule:sub(#usual + 1), "/")
        end
      end
    end
  end
  return named
end

---@param usual? table<string, string> the others, if they have been found already
---@return table<string, string> stores the real path of each, by a rule that would name it
function M.moved(usual)
  local stores = {}
  for _, named in ipairs(named_by_variables()) do
    local real, home = host.real_path(named), path.within_any(named, { places.home() })
    usual = usual or real and find_usual()
    if real and is_own_store(real, usual) then
      stores[home and "~" .. named:sub(#home + 1) or named] = real
    end
  end
  return stores
end

---@return table<string, string> stores the real path of each, by its rule
function M.all()
  local stores = find_usual()
  for rule, real in pairs(M.moved(stores)) do
    stores[rule] = real
  end
  return stores
end

return M
