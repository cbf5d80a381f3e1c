-- The patterns for git's own files. The host's git runs what they name.

local globs = require("pcsh.policy.globs")

local M = { LINKS = "links in .git", CLOSED = "all, since pcsh can't list " }

-- stylua: ignore start
local HOOKS = {
  "**/.git/hooks/*", "**/.git/modules/**/hooks/*", "**/.git/worktrees/*/modules/**/hooks/*",
  -- git and gitoxide put these into a new repository, and run none of them.
  "!**/.git/**/hooks/*.sample", "!**/.git/**/hooks/docs.url",
}

---Each can name a program for git to run, or lead it to a config that does. With a HEAD, the top
---itself passes for the repository once .git is spoiled.
local SETTINGS = {
  "./HEAD", "**/.git", "!**/.git/", "**/.git/config", "**/.git/commondir",
  "**/.git/config.worktree",
  "**/.git/modules/**/config", "**/.git/modules/**/commondir", "**/.git/worktrees/*/commondir",
  "**/.git/worktrees/*/config.worktree", "**/.git/modules/**/config.worktree",
  "**/.git/worktrees/*/modules/**/config", "**/.git/worktrees/*/modules/**/commondir",
  "**/.git/worktrees/*/modules/**/config.worktree",
  -- A submodule may have this name.
  "!**/.git/modules/**/config/", "!**/.git/worktrees/*/modules/**/config/",
  -- By this, pcsh finds the hooks of a work tree in the project.
  "**/.git/worktrees/*/gitdir",
}
-- stylua: ignore end

---Also above the project in its work tree, and in its repository where that is not its .git.
---@param maker pcsh.PatternMaker
---@param list string
---@param lines string[]
local function add_lines(maker, list, lines)
  for _, line in ipairs(lines) do
    maker:add(list, line)
    if maker.tree ~= maker.root then
      maker:add(list, line, nil, maker.tree)
    end
    local mark, inside = line:match("^(!?)%*%*/%.git/(.+)$")
    if maker.repository and inside then
      maker:add(list, line, mark .. "./" .. inside, maker.repository)
    end
  end
end

---The host's git writes through a link in its folder, wherever that leads.
---@param maker pcsh.PatternMaker
---@param top string
local function ask_about_links(maker, top)
  maker:put("ask_write", M.LINKS, "@" .. top .. "/**/*")
end

---@param maker pcsh.PatternMaker
function M.protect_hooks(maker)
  add_lines(maker, "protected", HOOKS)
end

---@param maker pcsh.PatternMaker
function M.ask_about_settings(maker)
  local first, root = #maker.words, maker.root
  local top, repository = maker.top, maker.repository
  if top and repository then
    ask_about_links(maker, globs.escape(repository))
    if top ~= repository and require("pcsh.path").within(top, repository) then
      -- A bare repository may hold its work trees.
      maker:put("ask_write", M.LINKS, "!@" .. globs.escape(top) .. "/**/*")
    end
  end
  if maker.tree then
    ask_about_links(maker, globs.escape(maker.tree) .. "/**/.git")
  end
  add_lines(maker, "ask_write", SETTINGS)
  local closed = maker.indirect.closed
  if root and closed then
    maker:add("ask_write", M.CLOSED .. closed, globs.escape(root) .. "/**")
  end
  for _, target in ipairs(maker.indirect.paths) do
    maker:add("ask_write", "git's config and hooks", globs.escape(target))
    maker:add("ask_write", "git's config and hooks", globs.escape(target) .. "/**")
  end
  for _, link in ipairs(maker.indirect.links) do
    maker:put_name("ask_write", link, "git's config and hooks")
  end
  maker.git_configs = table.move(maker.words, first, #maker.words, 1, {})
end

---After writing its config, `git init` tries a link beside it, under a passing name.
---@param word string of `ask_write`
---@return string? word that spares that link, if this one spares a config
function M.spare_trial_link(word)
  local folder = word:match("^!(.*/)config%*?$")
  return folder and "!@" .. folder .. "t??????"
end

return M
