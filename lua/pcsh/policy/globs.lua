-- From a rule as users write it to a glob as src/match/rules.h reads it.

local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---Dependency folders hold certificates and test keys.
local NO_DEPENDENCIES = "**!node_modules!site-packages"
M.ANY_BUT_DEPENDENCIES = "/" .. NO_DEPENDENCIES .. "/"

---@param literal string
---@return string
function M.escape(literal)
  return (literal:gsub("[%*%?%[\\]", "\\%0"):gsub(" $", "\\ "))
end

---@param rule string
---@return boolean
function M.has_wildcard(rule)
  return rule:find("[%*%?%[]") ~= nil
end

---No command can have made the links on the way to home.
---@param line string
---@return string line the same, but from the real home if it lies in home
function M.past_links_to_home(line)
  local spelled, home = places.home(), places.real_home()
  local mark, named = line:match("^(!?)(.*)$")
  local rest = named:match("^~(/.*)") or path.within(named, spelled) and named:sub(#spelled + 1)
  return rest and mark .. M.escape(home) .. rest or line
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

---Takes out `.` and `..`, and spells wildcards as the matcher needs them.
---@param base string
---@param rest string
---@return string base
---@return string[] parts
local function split(base, rest)
  local parts = {}
  for part in rest:gmatch("[^/]+") do
    if part == ".." and #parts == 0 then
      base = path.split(base)
    elseif part == ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = (part == "**" or part == NO_DEPENDENCIES) and part
        or part:gsub("^%*+", "*")
    end
  end
  if parts[#parts] == "**" then
    parts[#parts + 1] = "*"
  end
  return base, parts
end

---@param base string
---@param parts string[]
---@return string fixed the part that has no wildcards, at the top of `base` if it is for any depth
---@return string tail the glob from there on
local function split_at_wildcard(base, parts)
  local fixed = base
  for index = parts[1] == "**" and 2 or 1, #parts do
    if M.has_wildcard((parts[index]:gsub("\\.", ""))) then
      return fixed, "/" .. table.concat(parts, "/", index)
    end
    fixed = path.join(fixed, (parts[index]:gsub("\\(.)", "%1")))
  end
  return fixed, ""
end

---@param line string
---@param root? string the project's
---@return string? glob none for a project's pattern without a project
---@return string? fixed see split_at_wildcard
---@return string? tail
---@return string? top the folder beneath which it matches, if it does at any depth
function M.compile(line, root)
  if line:sub(-1) == " " then
    line = line:match("^(.*\\ ) *$") or line:match("^(.*[^ ]) *$") or line
  end
  local mark = line:sub(1, 1) == "!" and "!" or ""
  local start, rest, anywhere = anchor(line:sub(#mark + 1), root)
  if not start then
    return nil
  end
  local ending = rest:sub(-1) == "/" and "/" or ""
  local base, parts = split(start, rest)
  local glob, between = M.escape(base), "/"
  if anywhere then
    between = mark == "" and M.ANY_BUT_DEPENDENCIES or "/**/"
  end
  if parts[1] then
    glob = glob .. between .. table.concat(parts, "/")
  end
  local fixed, tail = split_at_wildcard(base, parts)
  return mark .. glob .. ending,
    fixed,
    tail .. ending,
    (anywhere or parts[1] == "**") and base or nil
end

---Brackets may be a part of a name, as in `app/[id]/page.tsx`.
---@param rule string
---@return string? line one that matches that name, if the rule itself doesn't
function M.with_plain_brackets(rule)
  local line = rule:gsub("%[", "\\[")
  return line ~= rule and not rule:find("\\", 1, true) and line or nil
end

---To pi-sandbox's tools, brackets are plain text and `*` crosses a slash.
---@param rule string of its denyWrite
---@return string? line one that denies what those tools do, if the rule itself doesn't
function M.as_pi_reads(rule)
  local line = M.with_plain_brackets(rule) or rule
  if not rule:find("%*%*/[^/]*$") then
    line = line:gsub("(.)/(%*+[^/*][^/]*)$", "%1" .. M.ANY_BUT_DEPENDENCIES .. "%2")
  end
  return line ~= rule and not rule:find("^!") and not rule:find("\\", 1, true) and line or nil
end

---Whether a rule has `**` before its end. Only a search of the tree could find what it matches.
---@param rule string
---@param hides? boolean whether matching less than was meant would show more
---@return boolean
function M.needs_search(rule, hides)
  local is_within_name = hides and rule:find("%*%*.*[^*/]")
  return (is_within_name or ("/" .. rule):find("/%*%*/[^/]")) ~= nil
end

---The lines that spare a path from a pattern. As in git, a folder that matches must be spared
---before anything in it can be.
---@param pattern string
---@param target string
---@return string[]
function M.exceptions(pattern, target)
  local project = require("pcsh.config.state").find_project()
  local root = project and project.root
  local words, lines = { "deny", (M.compile(M.past_links_to_home(pattern), root)) }, {}
  if not host.match_rules(words, target, "folder") then
    words[2] = M.compile(M.past_links_to_home(M.as_pi_reads(pattern) or pattern), root)
  end
  local matched = select(2, host.match_rules(words, target, "folder")) or target
  while matched do
    local is_inside = root and matched ~= root and path.within(matched, root)
    local named = root and is_inside and "./" .. path.relative(matched, root) or matched
    lines[#lines + 1] = "!" .. M.escape(named)
    words[#words + 1] = "!" .. M.escape(matched)
    local further = select(2, host.match_rules(words, target, "folder"))
    matched = further and #further > #matched and further or nil
  end
  return lines
end

---@param folders string[]
---@param part string one name, or a glob for one
---@param closed string[] gets the folders that may not be listed
---@return string[]
local function descend(folders, part, closed)
  local found, words = {}, { "deny", "/" .. part:gsub("^%*+", "*") }
  for _, folder in ipairs(folders) do
    local names, is_closed = { part }, false
    if M.has_wildcard(part) then
      names, is_closed = require("pcsh.files").list(folder)
      names[1] = is_closed and part or names[1]
    end
    closed[#closed + 1] = is_closed and folder or nil
    for _, name in ipairs(names) do
      if name == part or host.match_rules(words, "/" .. name) then
        found[#found + 1] = path.join(folder, name)
      end
    end
  end
  return found
end

---@param pattern string absolute
---@param ... string? folders that it may have been made from, whose names are no wildcards
---@return string top the longest part of it that is on the way to one of those
function M.plain_top(pattern, ...)
  local longest = "/"
  for _, plain in pairs({ ... }) do
    while not path.within(pattern, plain) do
      plain = path.split(plain)
    end
    longest = #plain > #longest and plain or longest
  end
  return longest
end

---A rule that opens had better name too little than too much.
---@param pattern string absolute
---@param root? string the project's
---@return string top
function M.top_to_open(pattern, root)
  local stem = pattern:gsub("/%*%*$", "")
  return not stem:find("[*?]") and host.file_kind(stem) and stem
    or M.plain_top(pattern, places.home(), host.real_path("."), root)
end

---The paths that match a read rule now. Each wildcard stays within one folder and `**` stands for
---none, so no tree is searched.
---@param pattern string absolute
---@param top? string a folder at its start, to be taken as it is
---@return string[] matches
---@return string[] closed folders that may hold more
function M.expand(pattern, top)
  local found, closed = { top or "/" }, {}
  for part in pattern:gmatch("[^/]+", #found[1] + 1) do
    found = part == "**" and found or descend(found, part, closed)
  end
  return found, closed
end

return M
