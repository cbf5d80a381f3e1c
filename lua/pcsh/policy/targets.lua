-- A path or a host as a user types it, to check it or to allow it.

local failure = require("pcsh.failure")
local file_policy = require("pcsh.policy.files")
local host = require("pcsh.host")
local lures = require("pcsh.policy.lures")

local M = { KINDS = { "read", "write", "net" } }

---Keeps `..`, since after a link it doesn't undo the name before it.
---@param typed string
---@return string
local function absolute(typed)
  if typed == "~" or typed:sub(1, 2) == "~/" then
    return require("pcsh.places").home() .. typed:sub(2)
  end
  return typed:sub(1, 1) == "/" and typed or (require("luv").cwd() or "") .. "/" .. typed
end

---@param policy pcsh.Policy
---@param kind? string
---@param target? string as it was typed
---@param options? pcsh.DecideOptions
---@return pcsh.Decision?
---@return pcsh.Failure?
function M.decide(policy, kind, target, options)
  if kind ~= "read" and kind ~= "write" and kind ~= "net" then
    local meant = kind and require("pcsh.suggest").nearest(kind, M.KINDS)
    local hint = meant and ("; did you mean %q?"):format(meant) or ""
    return failure("bad_request", "say read, write or net, and then the target%s", hint)
  elseif not target or target == "" then
    local wanted = kind == "net" and "DOMAIN[:PORT]" or "a path"
    return failure("bad_request", "give a target: %s", wanted)
  elseif kind == "net" then
    return require("pcsh.policy.network").check(policy, target)
  end
  ---@cast kind "read"|"write"
  options = options or {}
  options.entry = target:sub(-1) == "/" and "folder" or nil
  return file_policy.decide(policy, kind, absolute(target), options)
end

---@param typed string
---@param root? string
local function has_wildcard(typed, root)
  local named = require("pcsh.path").absolute(absolute(typed), "/")
  return named:find("[*?]", #require("pcsh.policy.globs").top_to_open(named, root) + 1)
end

---@param policy pcsh.Policy
---@param decision pcsh.Decision
---@param typed string its target
---@return string? why a grant would change nothing, or is not what it seems
function M.obstacle(policy, decision, typed)
  local kind, target = decision.kind, decision.target
  local root = policy.project and policy.project.root
  if kind == "write" and target:find("/hooks$") then
    -- Git's folder of them is not protected itself, but all in it is.
    local hook = file_policy.decide(policy, "write", target .. "/pre-commit")
    decision = hook.list == "protected" and hook or decision
  end
  if decision.verdict == "deny" then
    local rule = ("%s (%s) beats every grant"):format(decision.rule, decision.source)
    local blocked = { kind = kind, target = decision.link or target, rule = decision.rule }
    return rule .. "; " .. require("pcsh.policy.advice").remedy(blocked)
  elseif kind == "net" then
    return nil
  elseif root and lures.project_leads_astray(root, absolute(typed), target) then
    return "a link in the project leads there; if you mean it, give that path itself"
  elseif has_wildcard(typed, root) and not host.file_kind(target) then
    return "a grant takes no wildcards; give the folder, or put the pattern in allow_" .. kind
  elseif kind == "read" and not host.file_kind(target) then
    return "there is no such file or folder"
  elseif not file_policy.is_possible(kind, target) then
    return "you can't " .. kind .. " it on the host, or no sandbox can have it"
  end
  local parent = require("pcsh.path").split(target)
  local view = assert(require("pcsh.policy.view").of(policy))
  local share = require("pcsh.policy.view").share_around(view, target)
  local parents_kind = host.file_kind(parent)
  if parents_kind == "file" then
    return "what should be its folder is a file"
  elseif not parents_kind and not (share and share.mode == "rw") then
    return "its folder doesn't exist; make that first, or allow a folder above"
  end
  return file_policy.why_unseen(policy, kind, target)
end

return M
