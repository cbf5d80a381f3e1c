-- What the programs on PATH need in order to run, when they are installed outside the system.

local host = require("pcsh.host")
local links = require("pcsh.links")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---Version managers. A PATH entry in `root` brings in those `parts` of it, or the places in
---`needs`, or else the whole root. A variable can move a root or a place.
---@type { root: string[], parts?: string[], needs?: string[][] }[]
local MANAGERS = {
  { root = { ".nvm", "NVM_DIR" } },
  { root = { ".pyenv", "PYENV_ROOT" } },
  { root = { ".rbenv", "RBENV_ROOT" } },
  { root = { ".volta", "VOLTA_HOME" } },
  { root = { ".sdkman", "SDKMAN_DIR" } },
  { root = { ".nodenv" } },
  { root = { ".rvm" } },
  { root = { ".ghcup" } },
  { root = { ".elan" } },
  { root = { ".opam" } },
  {
    root = { ".asdf", "ASDF_DATA_DIR" },
    needs = { { ".asdf", "ASDF_DATA_DIR" }, { ".tool-versions" } },
  },
  { root = { ".bun", "BUN_INSTALL" }, parts = { "install/global" } },
  { root = { ".pixi", "PIXI_HOME" }, parts = { "envs" } },
  { root = { ".nimble", "NIMBLE_DIR" }, parts = { "pkgs", "pkgs2" } },
  -- ~/.cabal/config may hold a password.
  { root = { ".cabal", "CABAL_DIR" }, parts = { "store", "lib", "libexec", "share" } },
  -- The rest of ~/.pi/agent is sessions and credentials.
  { root = { ".pi/agent/bin" }, needs = { { ".pi/agent/install" } } },
  -- The rest of ~/.cargo is a cache that cargo writes to, and credentials.
  { root = { ".cargo", "CARGO_HOME" }, needs = { { ".rustup", "RUSTUP_HOME" } } },
}

---A folder with one of these beside `bin` is an installation, and nothing else.
local MARKERS = { "pyvenv.cfg", "conda-meta", "Cellar", "lib/jvm.cfg", "pkg/tool" }

---Otherwise it may be somebody's work, and only these are taken.
local SIBLINGS = { "lib", "lib64", "libexec", "include", "share" }

---They keep what they install in ~/.local/share, where no link in ~/.local/bin need lead.
local INSTALLERS = { uv = true, pipx = true, mise = true, pnpm = true, fnm = true, gem = true }

---@param place string[] a folder under home, and the variable that moves it
---@return string
local function locate(place)
  local moved = place[2] and os.getenv(place[2])
  return moved and moved:sub(1, 1) == "/" and path.absolute(moved, "/")
    or places.home() .. "/" .. place[1]
end

---@param entry string
---@param found string[]
---@return boolean
local function add_manager(entry, found)
  for _, manager in ipairs(MANAGERS) do
    local name, variable = manager.root[1], manager.root[2]
    local may_hold = entry:find(name, 1, true) or variable and os.getenv(variable)
    if may_hold and path.within(entry, locate(manager.root)) then
      for _, part in ipairs(manager.parts or {}) do
        found[#found + 1] = locate(manager.root) .. "/" .. part
      end
      for _, place in ipairs(manager.parts and {} or manager.needs or { manager.root }) do
        found[#found + 1] = locate(place)
      end
      return true
    end
  end
  return false
end

---@param bin string a folder of programs
---@return string? prefix the folder around it, if that is an installation and nothing else
function M.installation(bin)
  local prefix, name = path.split(bin)
  local may_be = (name == "bin" or name == "condabin")
    and not path.within(places.real_home(), prefix)
  for _, marker in ipairs(may_be and MARKERS or {}) do
    if host.file_kind(prefix .. "/" .. marker) then
      return prefix
    end
  end
end

---~/.local/share is every program's data. Only what the programs in `bin` link to is taken, and
---what has the name of one with a version, as cmake-3.30 does.
---@param bin string
---@param data string
---@param found string[]
local function add_programs_data(bin, data, found)
  local programs, linked, real_data = {}, {}, host.real_path(data) or data
  for _, name in ipairs((host.list_folder(bin))) do
    local real = host.real_path(bin .. "/" .. name) or bin
    programs[name] = true
    if path.within(real, real_data) then
      linked[path.relative(real, real_data):match("^[^/]*")] = true
    end
  end
  for _, name in ipairs(require("pcsh.files").list(data)) do
    local is_wanted = linked[name] or INSTALLERS[name] or programs[name:match("^(.*)%-%d[%d.]*$")]
    found[#found + 1] = is_wanted and name ~= "pcsh" and data .. "/" .. name or nil
  end
end

---@param bin string
---@param found string[]
local function add_installation(bin, found)
  local prefix, name = path.split(bin)
  if name == ".bin" and prefix:find("/node_modules$") or M.installation(bin) then
    found[#found + 1] = prefix
    return
  elseif name ~= "bin" or path.within(places.real_home(), prefix) then
    return
  end
  for _, sibling in ipairs(SIBLINGS) do
    local folder = prefix .. "/" .. sibling
    if sibling == "share" and prefix == places.in_home(".local") then
      add_programs_data(bin, folder, found)
    else
      found[#found + 1] = host.file_kind(folder) == "folder" and folder or nil
    end
  end
end

---@param entries string[] those of PATH that are outside the system folders
---@param writable string[] folders in which a sandbox may have planted anything
---@param shown table<string, any> the folders that are shown already
---@return string[] paths to show read-only
function M.find(entries, writable, shown)
  local found, users_prefix = {}, places.in_home(".local")
  local shown_bin = shown[users_prefix] and users_prefix .. "/bin"
  for _, spelled in ipairs(entries) do
    local entry = path.absolute(spelled, "/")
    local real = links.resolve(entry, writable)
    -- A link in some other project could point a PATH entry at any folder at all.
    local plausible = real and select(2, path.split(real)) == select(2, path.split(entry))
    if real and plausible and not path.within_any(real, writable) then
      found[#found + 1] = entry
      if not add_manager(entry, found) and real ~= shown_bin then
        add_installation(real, found)
      end
    end
  end
  return found
end

return M
