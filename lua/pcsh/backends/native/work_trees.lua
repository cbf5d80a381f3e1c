-- The repository's other work trees that a sandbox doesn't show. Each gets a mark in its place.

local host = require("pcsh.host")
local path = require("pcsh.path")
local views = require("pcsh.policy.view")

local M = {}

---@param view pcsh.View
---@param project pcsh.Project
---@return string?
local function seen_repository(view, project)
  local top = project.has_lua and require("pcsh.project").work_tree_around(project.root)
    or project.root
  local own = project.root .. "/.git"
  if top == project.root and host.file_kind(own) ~= "file" then
    return own
  end
  local repository = require("pcsh.policy.git").guarded_repository(project.root, top)
  local share = repository and views.share_around(view, repository)
  return share and share.mode ~= "own" and repository or nil
end

---@param sandbox pcsh.Sandbox
---@return string[] folders of the repository's other work trees, outermost first
function M.hidden(sandbox)
  local view, project, hidden = sandbox.view, sandbox.policy.project, {}
  local repository = view.repository or project and seen_repository(view, project)
  if repository and host.file_kind(repository .. "/worktrees") then
    for _, folder in ipairs(require("pcsh.policy.git").work_trees(repository)) do
      local share = views.share_around(view, folder)
      if not share or share.mode == "own" and share.path ~= folder then
        hidden[#hidden + 1] = folder
      end
    end
    table.sort(hidden)
  end
  return hidden
end

---Whether the sandbox has this folder, in a part that is its own, only for a work tree's mark.
---@param sandbox pcsh.Sandbox
---@param folder string
---@return boolean
function M.leads_only_to_marks(sandbox, folder)
  local work_trees, share = M.hidden(sandbox), views.share_around(sandbox.view, folder)
  local is_own = share and share.mode == "own"
    or not share
      and (sandbox.site.image or path.within_any(folder, require("pcsh.places").TEMPORARY))
  if is_own and not path.within_any(folder, work_trees) then
    for _, work_tree in ipairs(work_trees) do
      if path.within(work_tree, folder) then
        return not views.holds_targets(sandbox.view, folder)
      end
    end
  end
  return false
end

---git prunes a work tree that has no `.git`. With the real one and no other file, it would take all
---for deleted. A link that leads nowhere does neither.
---@param steps pcsh.Step[]
---@param hidden string[]
function M.add_marks(steps, hidden)
  for _, folder in ipairs(hidden) do
    steps[#steps + 1] = { "?passing_link", "/hidden-by-pcsh", folder, ".git" }
  end
end

return M
