-- From a rule as users write it to a glob as src/match/rules.h reads it.

local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---Dependency folders hold certificates and test keys.
local ANY_BUT_DEPENDENCIES = "/**!node_modules!site-packages/"

---@param literal string
---@return string
function M.escape(literal)
  return (literal:gsub("[%*%?%[\\]", "\\%0"))
end

---@param rule string
---@return boolean
function M.has_wildcard(rule)
  return rule:find("[%*%?%[]") ~= nil
end

---Splits a line of a .gitignore, or a host path, into the folder that it starts from and the rest.
---@param line string without `!`
---@param root? string
---@return string? base
---@return string rest
---@return boolean anywhere whether it matches at any depth
local function anchor(line, root)
  local first = line:sub(1, 1)
  if first == "/" then
    return "/", line, false
  elseif first == "~" and (line == "~" or line:sub(2, 2) == "/") then
    return places.home(), line:sub(2), false
  end
  return root, line, not line:find("/.") and not line:find("^%.%.?/?$")
end

---@param line string
---@param root? string the project's
---@return string? glob none for a project's pattern without a project
---@return string? fixed the part of it that has no wildcards, at the top of the project if it is for any depth
---@return string? tail the glob from there on
function M.compile(line, root)
  local mark = line:sub(1, 1) == "!" and "!" or ""
  local base, rest, anywhere = anchor(line:sub(#mark + 1), root)
  if not base then
    return nil
  end
  local ending = rest:sub(-1) == "/" and "/" or ""
  local parts, wild = {}, nil
  for part in rest:gmatch("[^/]+") do
    if part == ".." and #parts == 0 then
      base = path.split(base)
    elseif part == ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part == "**" and part or part:gsub("^%*+", "*")
    end
  end
  parts[#parts + 1] = parts[#parts] == "**" and "*" or nil
  local first = parts[1] == "**" and 2 or 1
  for index = #parts, first, -1 do
    wild = parts[index]:find("[%*%?%[\\]") and index or wild
  end
  wild = wild or #parts + 1
  local between = not anywhere and "/" or mark == "" and ANY_BUT_DEPENDENCIES or "/**/"
  local glob = M.escape(base) .. (parts[1] and between .. table.concat(parts, "/") or "") .. ending
  local fixed = wild > first and path.join(base, table.concat(parts, "/", first, wild - 1)) or base
  return mark .. glob,
    fixed,
    (parts[wild] and "/" .. table.concat(parts, "/", wild) or "") .. ending
end

---The line that spares a path from a pattern. As in git, that is the outermost folder that matches.
---@param pattern string
---@param target string
---@return string
function M.exception(pattern, target)
  local project = require("pcsh.config").project()
  local root = project and project.root
  local words = { "deny", (M.compile(pattern, root)) }
  local matched = select(2, host.match_rules(words, target, "folder")) or target
  local inside = root and matched ~= root and path.within(matched, root)
  return "!" .. M.escape(inside and "./" .. path.relative(matched, assert(root)) or matched)
end

---The paths that match a read rule now. Each wildcard stays within one folder, so no tree is
---searched.
---@param pattern string absolute
---@return string[]
function M.expand(pattern)
  local found = { "/" }
  for part in pattern:gsub("/%*%*$", ""):gmatch("[^/]+") do
    local deeper, words = {}, { "deny", "/" .. part:gsub("^%*+", "*") }
    for _, folder in ipairs(found) do
      local names = M.has_wildcard(part) and require("pcsh.files").list(folder) or { part }
      for _, name in ipairs(names) do
        local fits = name == part or host.match_rules(words, "/" .. name)
        deeper[#deeper + 1] = fits and path.join(folder, name) or nil
      end
    end
    found = deeper
  end
  return found
end

return M
