-- pnpm links a package's files from its store in home. Inside, home and the project are two mounts,
-- so it would start a second store in the project, and refuse the node_modules that the host made.

local files = require("pcsh.files")
local places = require("pcsh.places")

local MAX_BYTES = 1 << 20

---@param file string
---@return string
local function text_of(file)
  return files.read_plain(file, MAX_BYTES) or ""
end

---@param policy pcsh.Policy
---@param store string
local function is_writable(policy, store)
  local views = require("pcsh.policy.view")
  local share = views.share_around(assert(views.of(policy)), require("pcsh.links").follow(store))
  return not share or share.mode ~= "ro" or share.layer
end

---Names the usual store, from which pnpm then copies, unless another one is in use.
---@param env table<string, string>
---@param folder string that of the lock file
---@param policy pcsh.Policy
return function(env, folder, policy)
  local home, root = places.home(), assert(policy.project).root
  local store = (env.PNPM_HOME or home .. "/.local/share/pnpm") .. "/store"
  local installed = text_of(folder .. "/node_modules/.modules.yaml")
  local settings = text_of(folder .. "/.npmrc")
    .. text_of(folder .. "/pnpm-workspace.yaml")
    .. text_of(root .. "/.npmrc")
    .. text_of(root .. "/pnpm-workspace.yaml")
    .. text_of(home .. "/.config/pnpm/rc")
    .. text_of(home .. "/.config/pnpm/config.yaml")
  local is_chosen = settings:find("store%-?[Dd]ir")
  local is_free = installed == "" and not require("pcsh.host").file_kind(root .. "/.pnpm-store")
  local is_in_use = installed:find(store .. "/", 1, true)
  if not is_chosen and (is_free and is_writable(policy, store) or is_in_use) then
    -- The second name is that of pnpm 11 and later.
    env.npm_config_store_dir = env.npm_config_store_dir or store
    env.pnpm_config_store_dir = env.pnpm_config_store_dir or store
  end
end
