-- Follows symbolic links, but never one that a sandbox could have planted.

local host = require("pcsh.host")
local path = require("pcsh.path")

local M = {}

local MAX_LINKS = 40

---@class pcsh.Link
---@field path string
---@field text string

---@param folder string
---@param name string
---@return string
local function step_into(folder, name)
  return name == ".." and path.split(folder) or name == "." and folder or path.join(folder, name)
end

---@param start string
---@param writable string[]
---@param is_shunned? fun(place: string): boolean whether a place must not even be looked at
---@return string?
---@return pcsh.Link[]
function M.walk(start, writable, is_shunned)
  local real, rest, links = "/", start, {}
  while true do
    local name, after = rest:match("^/*([^/]+)(.*)$")
    if not name then
      return real, links
    end
    local next_path = step_into(real, name)
    local kind = not (is_shunned and is_shunned(next_path)) and host.file_kind(next_path)
    if kind == "link" then
      local text = host.read_link(next_path)
      if not text or #links == MAX_LINKS or path.within_any(real, writable) then
        return nil, links
      end
      links[#links + 1] = { path = next_path, text = text }
      local is_absolute = text:sub(1, 1) == "/"
      real, rest = is_absolute and "/" or real, text .. after
      local whole = is_absolute and rest or path.join(real, rest)
      if not is_shunned and host.is_real_path(whole) then
        return whole, links
      end
    elseif kind then
      real, rest = next_path, after
    else
      return nil, links
    end
  end
end

---@param start string an absolute path
---@param writable string[] folders whose links are not followed
---@return string? real the path without links, if it exists and is safe to use
---@return pcsh.Link[]? links those on the way, as far as it got
function M.resolve(start, writable)
  if host.is_real_path(start) then
    return start
  end
  return M.walk(start, writable)
end

---@param start string
---@param budget { links: integer } how many may yet be followed, in the whole walk
---@return string
local function follow(start, budget)
  local real = host.real_path(start)
  if real or start == "/" then
    return real or start
  end
  local folder, name = path.split(start)
  folder = follow(folder, budget)
  local named = step_into(folder, name)
  local text = budget.links > 0 and host.read_link(named)
  if not text then
    return named
  end
  budget.links = budget.links - 1
  return follow(text:sub(1, 1) == "/" and text or path.join(folder, text), budget)
end

---Where a path leads, through any links, also if its end doesn't exist yet.
---@param start string an absolute path
---@return string
function M.follow(start)
  return follow(start, { links = MAX_LINKS })
end

---All that a command would have to replace to change what a path names.
---@param start string an absolute path
---@return pcsh.Link[] way
---@return string target as `follow` gives it
function M.trace(start)
  local real, way = M.resolve(start, {})
  return way or {}, real or M.follow(start)
end

---@param start string an absolute path
---@return string[] paths of the links that `trace` finds, and last the target
function M.paths_on_way(start)
  local way, real = M.trace(start)
  local paths = {}
  for index, link in ipairs(way) do
    paths[index] = link.path
  end
  paths[#paths + 1] = real
  return paths
end

return M
