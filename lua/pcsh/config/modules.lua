-- How users' code loads more code. What a sandbox could have written comes only from the trusted
-- copy, whatever the way: `require`, `package.path`, `dofile` or `loadfile`.

local uv = require("pcsh.late_uv")
local errors = require("pcsh.config.errors")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")
local references = require("pcsh.config.references")
local source = require("pcsh.config.source")
local state = require("pcsh.config.state")

local M = {}

---The project's modules are apart from the user's, so that neither can stand in for the other.
---@type table<string, any>
local loaded = {}

---What `package.loaded` had for each one that is loading, since it may put itself there.
---@type table<string, { name: string, value: any }>
local displaced = {}

local Loading = {}

function Loading:__close()
  displaced[self.name] = nil
end

---@param name string
---@return any module
local function self_registered(name)
  local before = displaced[name]
  return before and package.loaded[name] ~= before.value and package.loaded[name] or nil
end

---@param file string as the code spells it
---@return string absolute
---@return boolean needs_trust
local function locate(file)
  local root = state.project and state.project.root
  local absolute = path.absolute(file, root or uv.cwd() or "/")
  if not root or path.within(absolute, places.config()) then
    return absolute, false
  end
  if file:sub(1, 1) ~= "/" or path.within(file, root) then
    return absolute, true
  end
  for _, passed in ipairs(require("pcsh.links").paths_on_way(absolute)) do
    if path.within(passed, root) then
      return absolute, true
    end
  end
  return absolute, false
end

---@param file string
---@return string?
local function trusted_text(file)
  -- A project with no config can still have trusted scripts.
  state.trusted = state.trusted or require("pcsh.config.trust").verify(state.project.root) or {}
  return state.trusted[file]
end

---@param file string
---@return string
local function not_trusted(file)
  local text = require("pcsh.text")
  local message = "%s is not trusted; read it, then run `%s`"
  return message:format(file, text.command_line({ "pcsh", "trust", file }))
end

---@param file string
---@param env table
---@return function? chunk
---@return string? problem none if there is no such file
---@return boolean? untrusted
local function compile(file, env)
  local absolute, needs_trust = locate(file)
  local text, problem
  if not needs_trust then
    text, problem = source.read(absolute)
  else
    text = trusted_text(absolute)
    if not text and host.file_kind(absolute) then
      return nil, not_trusted(absolute), true
    end
  end
  if not text then
    return nil, problem and absolute .. " " .. problem
  end
  state.loaded_files[absolute] = true
  return source.compile(absolute, text, env)
end

---An untrusted file is passed over, so that planting one changes nothing.
---@param name string
---@param templates string[]
---@param env table
---@return function? chunk
---@return string? file or, with no chunk, what was untrusted
local function search(name, templates, env)
  local passed_over
  for _, template in ipairs(templates) do
    local file = references.fill(template, name)
    local chunk, problem, untrusted = compile(file, env)
    if chunk then
      return chunk, (locate(file))
    elseif problem and not untrusted then
      error(problem, 0)
    end
    passed_over = passed_over or problem
  end
  return nil, passed_over
end

---@param list string
---@return string[]
local function templates_of(list)
  local templates = {}
  for template in list:gmatch("[^;]+") do
    templates[#templates + 1] = template
  end
  return templates
end

---Takes the place of Lua's own searchers of files.
---@param name string
---@param env table
---@return function|string|nil
---@return string?
function M.searcher(name, env)
  local chunk, file = search(name, templates_of(package.path), env)
  if chunk or file then
    return chunk or file, file
  end
  local library = package.searchpath(name, package.cpath)
  if library and not select(2, locate(library)) then
    return assert(package.loadlib(library, "luaopen_" .. name:gsub("%.", "_"))), library
  end
  return "no such module in " .. places.config() .. "/lua or the project"
end

---`require` for a project's code: its own modules come first, then the user's.
---@param name string
---@param env table
---@return any module
---@return any file
function M.require(name, env)
  if loaded[name] ~= nil then
    return loaded[name]
  elseif self_registered(name) then
    return self_registered(name)
  elseif type(name) ~= "string" or not state.project or references.is_reserved(name) then
    return require(name)
  end
  local chunk, file = search(name, references.TEMPLATES, env)
  if not chunk then
    local found, where = M.searcher(name, env)
    if type(found) ~= "function" and package.loaded[name] == nil then
      state.lacks_trust = (file or where) ~= nil
      errors.raise("cannot load the module %q: %s", name, file or found)
    elseif type(found) == "function" and select(2, locate(assert(where))) then
      chunk, file = found, where
    end
  end
  if not chunk then
    return require(name)
  end
  local loading <close> = setmetatable({ name = name, value = package.loaded[name] }, Loading)
  displaced[name] = loading
  local module = chunk(name, file)
  if module == nil then
    module = self_registered(name) or true
  end
  loaded[name] = module
  return module, file
end

---@param file string
---@param env table
---@return function?
---@return string? problem
function M.loadfile(file, env)
  if type(file) ~= "string" then
    errors.raise("a file to load must be named by a string")
  end
  local chunk, problem, untrusted = compile(file, env)
  if not chunk then
    -- Never for init.lua, whose checks must hold also where a project's config can't.
    state.lacks_trust = untrusted and state.loading == "project"
    return nil, problem or ("cannot open %s: no such file"):format((locate(file)))
  end
  return chunk
end

return M
