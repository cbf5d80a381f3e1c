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
  PGPASSFILE = "~/.pgpass", npm_config_userconfig = "~/.npmrc",
}

---Every user can read these, and they hold no secret.
local PUBLIC = { "/nix/store", "/gnu/store" }

---@class pcsh.Store
---@field rule string that names it, or would
---@field usual string the built-in rule for its kind
---@field named string
---@field real? string absent if a closed folder is on its way
---@field folder? string for a secret that is a link out of its store, where that store is

---@param rule string
---@return boolean
function M.is_directly_in_home(rule)
  return rule:find("^~/[^/]+$") ~= nil
end

---@return pcsh.Store[]
local function find_usual()
  local stores = {}
  for _, rule in ipairs(host.without_missing(defaults.private, places.home(), {})) do
    local named = rule:find("^~/") and base.expand(rule)
    local real = named and host.real_path(named)
    stores[#stores + 1] = real and { rule = rule, usual = rule, named = named, real = real } or nil
  end
  return stores
end

---A variable may name /dev/null or a whole prefix.
---@param real string
---@return boolean
local function may_be_store(real)
  for _, folder in ipairs({ places.real_home(), table.unpack(defaults.system) }) do
    if path.within(folder, real) then
      return false
    end
  end
  return host.file_kind(real) ~= "other"
end

---@param rules string[] built-in ones
---@return table<string, string> rules by where a variable has put what they name
local function named_by_variables(rules)
  local named = {}
  for variable, usual in pairs(USUAL) do
    for entry in (os.getenv(variable) or ""):gmatch(variable == "KUBECONFIG" and "[^:]+" or ".+") do
      -- gpg and npm expand a tilde that the shell has left.
      local place = base.expand(entry) or base.expand(entry, host.real_path("."))
      for _, rule in ipairs(place and place ~= base.expand(usual) and rules or {}) do
        if path.within(rule, usual) then
          named[path.absolute(place .. rule:sub(#usual + 1), "/")] = rule
        end
      end
    end
  end
  return named
end

---@param named string
---@return string
local function rule_for(named)
  local home = path.within_any(named, { places.home(), places.real_home() })
  return home and "~" .. named:sub(#home + 1) or named
end

---@return pcsh.Store[]
local function find_moved()
  local stores = {}
  for named, usual in pairs(named_by_variables(defaults.private)) do
    local real = host.real_path(named)
    if real and may_be_store(real) or not real and select(3, host.file_kind(named)) == "closed" then
      stores[#stores + 1] = { rule = rule_for(named), usual = usual, named = named, real = real }
    end
  end
  return stores
end

---@param named string
---@param usual string its place in `defaults.linked_secrets`
---@return pcsh.Store? secret if it is a link that leads out of its store
local function as_linked_secret(named, usual)
  local store = path.split(named)
  local folder = host.file_kind(named) == "link" and host.real_path(store)
  if not folder then
    return nil
  end
  local real = host.real_path(named)
  local is_out = not real
    or host.file_kind(real) == "file"
      and not path.within_any(real, { folder, table.unpack(PUBLIC) })
  local secret = { rule = rule_for(store), usual = (path.split(usual)), named = named }
  secret.real, secret.folder = real, folder
  return is_out and secret or nil
end

---Each counts as a part of the store that its link is in.
---@return pcsh.Store[]
function M.linked_secrets()
  local found = {}
  for _, usual in ipairs(host.without_missing(defaults.linked_secrets, places.home(), {})) do
    found[#found + 1] = as_linked_secret(assert(base.expand(usual)), usual)
  end
  for named, usual in pairs(named_by_variables(defaults.linked_secrets)) do
    found[#found + 1] = as_linked_secret(named, usual)
  end
  return found
end

---A link deeper in home may be a command's, and so stands for no more than its very target.
---@param store pcsh.Store a moved one
---@return boolean
local function is_under_usual_rule(store)
  local usual = store.real and host.real_path(assert(base.expand(store.usual)))
  if not usual or not may_be_store(usual) then
    return false
  end
  return usual == store.real
    or M.is_directly_in_home(store.usual) and path.within(store.real, usual)
end

---@return pcsh.Store[] stores the moved ones, but for those that the usual rule hides as it is
function M.moved()
  local stores = {}
  for _, store in ipairs(find_moved()) do
    stores[#stores + 1] = not is_under_usual_rule(store) and store or nil
  end
  return stores
end

---@return pcsh.Store[] stores those that can be reached
function M.all()
  local stores = find_usual()
  for _, store in ipairs(require("pcsh.lists").join(M.linked_secrets(), find_moved())) do
    stores[#stores + 1] = store.real and store or nil
  end
  return stores
end

return M
