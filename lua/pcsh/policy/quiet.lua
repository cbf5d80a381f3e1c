-- What tools merely look for. It stays hidden without a prompt.

local globs = require("pcsh.policy.globs")
local host = require("pcsh.host")
local path = require("pcsh.path")

---By the last, pnpm tries each folder above the project for its store.
local LITTER = { "/**/__pycache__", "/**/_tmp_[0-9]*_*" }

-- stylua: ignore
local M = {
  ---The built-in `quiet` list. A name with no slash counts in every folder above the project.
  PATHS = {
    "~/.*rc", "~/.*rc.*", "~/.*profile", "~/.bash_*", "~/.zshenv", "~/.zlogin", "~/.zlogout",
    "~/.zcompdump*", "~/.*history", "~/.*hst", "~/.viminfo", "~/.vim", "~/.emacs*", "~/.terminfo",
    "~/.tmux.conf", "~/.pydistutils.cfg", "~/.pip", "~/.conda", "~/.my.cnf", "~/.pgpass",
    "~/.postgresql", "~/.git-credentials", "~/.gitattributes", "~/.mime.types", "~/.magic*",
    "~/.fonts*", "~/.Xauthority", "~/.pki", "~/.dircolors", "~/.hushlogin", "~/.selected_editor",
    "~/.cargo", "~/.gem", "~/.bundle", "~/.m2", "~/.gradle", "~/.java", "~/.nuget", "~/.dotnet",
    "~/.Renviron", "~/.R", "~/.pixi/workspaces.toml",
    "~/.ssh/config", "~/.config/git/credentials", "~/.config/configstore", "~/.config/chromium",
    "~/.config/google-chrome", "~/.config/pypoetry", "~/.config/composer", "~/.config/pcsh",
    "~/.local/share/fish", "~/.local/share/uv", "~/.local/share/python_keyring",
    "~/.local/share/pki",
    "/run/*", "!/run/media", "/var/run", "/var/lib", "/var/cache", "/var/db", "/tmp/.X*",
    ".*rc", ".*rc.*", ".?*config", ".*ignore", ".*-version", ".git", ".gitattributes", ".cargo",
    ".tool-versions", ".clang-*", ".env", ".env.*", "*.config.*", "package*.json",
    "[jt]sconfig*.json", "node_modules", "*.lock", "pnpm-*.yaml", "*.toml", "setup.cfg", "tox.ini",
    "pytest.ini", "pyvenv.cfg", "conftest.py", "go.mod", "go.work", "pom.xml",
    "AGENTS.md", "CLAUDE.md",
  },

  ---A sandbox keeps its own, so a miss in these is not even reported.
  CACHES = {
    "~/.cache", "~/.npm", "~/.node-gyp", "~/.yarn", "~/.bun/install", "~/.cargo/registry",
    "~/.cargo/git", "~/.cargo/.*", "~/.m2/repository", "~/.gradle/caches", "~/go/pkg", "~/.ccache",
    "/tmp/node-compile-cache", "/tmp/v8-compile-cache*", "/tmp/hsperfdata_*", "/tmp/pytest-of-*",
    "/tmp/jiti", "/tmp/tsx-*", "/tmp/jest*", table.unpack(LITTER),
  },

  ---The C library and others try these sockets whenever they run.
  SOCKETS = {
    "/run/nscd", "/var/run/nscd", "/run/systemd", "/run/dbus", "/var/lib/sss", "/dev/log",
  },
}

---@param lines string[]
---@param root? string the project's
---@param target string
---@return string[]
local function words_of(lines, root, target)
  local above = root and path.split(root)
  while above and not path.within(target, above) do
    above = path.split(above)
  end
  local words = { "ask" }
  for _, line in ipairs(lines) do
    local mark, name = line:match("^(!?)([^/~][^/]*)$")
    local anchored = name and mark .. "./" .. name or globs.past_links_to_home(line)
    words[#words + 1] = globs.compile(anchored, name and above or root)
  end
  return words
end

---A home may lie in /var/lib, and a project in a test runner's folder. That makes neither quiet.
---@param words string[]
---@param place string
local function spare_above(words, place)
  for slash in place:gmatch(".()/") do
    words[#words + 1] = "!" .. globs.escape(place:sub(1, slash - 1))
  end
end

---@param target string
---@param home string
---@param root? string
local function is_cache(target, home, root)
  local words = words_of(M.CACHES, nil, target)
  spare_above(words, home .. "/")
  -- What lies beside a project in ~/.cache is still a cache.
  if root and (path.within(target, root) or not path.within(root, home)) then
    spare_above(words, root .. "/")
  end
  return host.match_rules(words, target, "folder") ~= nil
end

---Whether a path stays hidden without a prompt.
---@param policy pcsh.Policy
---@param target string
---@return "cache"|"quiet"|nil
function M.kind_of(policy, target)
  local root, home = policy.project and policy.project.root, require("pcsh.places").real_home()
  if is_cache(target, home, root) then
    return "cache"
  end
  local words = words_of(policy.quiet or M.PATHS, root, target)
  for _, place in ipairs({ home, root }) do
    if path.within(target, place) then
      spare_above(words, place)
    end
  end
  return host.match_rules(words, target, "folder") and "quiet" or nil
end

---@param target string in a cache
---@return boolean whether tools try it anywhere, and do without
function M.is_litter(target)
  return host.match_rules(words_of(LITTER, nil, target), target, "folder") ~= nil
end

return M
