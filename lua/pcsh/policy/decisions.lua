-- What the file policy says of a path, and the ways to put that together.

local path = require("pcsh.path")

local M = {}

---@alias pcsh.Verdict "allow"|"ask"|"deny"

---@class pcsh.Ruling
---@field verdict pcsh.Verdict
---@field list? string the list that the rule is in
---@field pattern? string the rule as it was written
---@field rule string both, or a few words where no list decides
---@field source string
---@field place "host"|"own" whether the path is the host's, or the sandbox's own
---@field link? string the protected link that leads to the target
---@field matched? string the part of the target that a pattern matched

---@class pcsh.Decision: pcsh.Ruling
---@field kind pcsh.Access
---@field target string without links

---@param verdict pcsh.Verdict
---@param rule string
---@param place? "host"|"own"
---@return pcsh.Ruling
function M.built_in(verdict, rule, place)
  return { verdict = verdict, rule = rule, source = "built-in", place = place or "host" }
end

---@param verdict pcsh.Verdict
---@param list string
---@param pattern string
---@param origin? pcsh.Origin
---@return pcsh.Ruling
function M.by_rule(verdict, list, pattern, origin)
  return {
    verdict = verdict,
    list = list,
    pattern = pattern,
    rule = list .. " " .. pattern,
    source = origin and origin.source or "built-in",
    place = "host",
  }
end

---@param ruling pcsh.Ruling
---@return boolean
function M.reaches_host(ruling)
  return ruling.verdict == "allow" and ruling.place == "host"
end

---For a write through a link that the host has in home. The project's rule is not enough: an
---installer that adds to a linked ~/.bashrc was never given that.
---@param ruling pcsh.Ruling
---@return boolean
function M.opens_link(ruling)
  return M.reaches_host(ruling) and ruling.pattern ~= "."
end

---@param reasons table<string, pcsh.Reason>
---@param target string
---@param mode? "rw" counts only those with that mode
---@return string? folder the innermost one around the target
function M.innermost(reasons, target, mode)
  local best
  for folder, reason in pairs(reasons) do
    local fits = path.within(target, folder) and (not mode or reason.mode == mode)
    if fits and #folder > #(best or "") then
      best = folder
    end
  end
  return best
end

---@param verdict pcsh.Verdict
---@param reasons table<string, pcsh.Reason>
---@param target string
---@param mode? "rw"
---@return pcsh.Ruling? ruling by the innermost reason
function M.by_reason(verdict, reasons, target, mode)
  local reason = reasons[M.innermost(reasons, target, mode)]
  return reason and M.by_rule(verdict, reason.list, reason.rule, reason.origin)
end

return M
