-- Which files a piece of Lua may load, told from its text alone. A file that is missed here is
-- refused when it is loaded, and the user can name it to `pcsh trust`.

local files = require("pcsh.files")
local host = require("pcsh.host")
local path = require("pcsh.path")

local M = {}

-- The text is not trusted yet, so no text may make the search slow.
local MAX_STRING, MAX_TEMPLATES, MAX_STEPS = 512, 16, 100 * 1000

---Where a project's modules are, from its top.
M.TEMPLATES = { "?.lua", "?/init.lua", "lua/?.lua", "lua/?/init.lua" }

---Whether a module is pcsh's own or Lua's, which no file may stand in for.
---@param name string
---@return boolean
function M.is_reserved(name)
  return name == "pcsh"
    or name:sub(1, 5) == "pcsh."
    or package.preload[name] ~= nil
    or type(_G[name]) == "table" and package.loaded[name] == _G[name]
end

---@param template string
---@param name string
---@return string
function M.fill(template, name)
  return (template:gsub("%?", { ["?"] = name:gsub("^%./", ""):gsub("%.", "/") }))
end

---@param text string
---@param from integer just after the opening quote
---@param quote string
---@return integer last the closing quote, or the end of the text
local function end_of_string(text, from, quote)
  local at = text:find("[\\\n" .. quote .. "]", from)
  while at and text:sub(at, at) == "\\" do
    at = text:find("[\\\n" .. quote .. "]", at + 2)
  end
  return at or #text
end

---Drops comments, and puts `"N"` for the Nth string.
---@param text string
---@return string code
---@return string[] strings
local function split(text)
  local code, strings, position = {}, {}, 1
  while true do
    local at = text:find("[-\"'%[]", position)
    code[#code + 1] = text:sub(position, (at or 0) - 1)
    if not at then
      return table.concat(code), strings
    end
    local mark, is_comment = text:sub(at, at), text:sub(at, at + 1) == "--"
    local level, inside = text:match("^%[(=*)%[()", is_comment and at + 2 or at)
    local last, content = at, nil
    if level then
      last = select(2, text:find("]" .. level .. "]", inside, true)) or #text
      content = not is_comment and text:sub(inside, last - #level - 2) or nil
    elseif is_comment then
      last = text:find("[\r\n]", at) or #text
    elseif mark == '"' or mark == "'" then
      last = end_of_string(text, at + 1, mark)
      content = text:sub(at + 1, last - 1)
    end
    strings[#strings + 1] = content and (#content <= MAX_STRING and content or "")
    code[#code + 1] = content and '"' .. #strings .. '"' or is_comment and " " or mark
    position = last + 1
  end
end

---@param code string as `split` gives it
---@param strings string[]
---@param name string a function's
---@return { text: string, is_prefix: boolean }[] literals that its calls begin with
---@return boolean computed whether some call begins with none
local function arguments_of(code, strings, name)
  local literals, computed = {}, false
  for argument in code:gmatch("%f[%w_]" .. name .. '%f[^%w_]%s*[(,]?%s*("?%d*"?%s*%.?)') do
    local index, joined = argument:match('^"(%d+)"%s*(%.?)')
    literals[#literals + 1] = index
      and { text = strings[tonumber(index)], is_prefix = joined == "." }
    computed = computed or not index
  end
  return literals, computed
end

---A folder's listing reaches a module by a second name, as `tasks.init` for `tasks`.
---@param root string
---@param accepted table<string, any> by path
---@param templates string[]
---@return table<string, true> files that would stand in for an accepted module
local function find_rivals(root, accepted, templates)
  local rivals = {}
  for index, template in ipairs(templates) do
    local before, after = path.absolute("./" .. template, "/"):match("^([^?]*)%?(.*)$")
    for file in pairs(before and accepted or {}) do
      local inside = path.within(file, root) and "/" .. path.relative(file, root) or ""
      local fits = inside:sub(1, #before) == before and inside:sub(-#after) == after
      local earlier = fits and not files.is_gone(file) and { table.unpack(templates, 1, index - 1) }
      for _, other in ipairs(earlier or {}) do
        local rival =
          path.absolute("./" .. M.fill(other, inside:sub(#before + 1, -#after - 1)), root)
        rivals[rival] = not accepted[rival] or nil
      end
    end
  end
  return rivals
end

---@param root string
---@param accepted table<string, any> by path; no new file is taken for the same module
---@return fun(text: string): string[] scan gives absolute paths, each only once
function M.scanner(root, accepted)
  local templates, found, seen, steps = { table.unpack(M.TEMPLATES) }, {}, {}, 0
  local rivals_by_count = {}

  local function add_file(file)
    steps = steps + 1
    local spelled = path.within(file, root) and file:sub(#root + 1) or file
    local absolute = steps < MAX_STEPS and not spelled:find("%c") and path.absolute(file, root)
    local kind = absolute and not seen[absolute] and host.file_kind(absolute)
    if absolute and kind and kind ~= "folder" then
      found[#found + 1], seen[absolute] = absolute, true
    end
  end

  local function add_loaded_file(name)
    if name:find("%.lua$") then
      add_file(path.within(name, root) and name or "./" .. name)
    end
  end

  local function add_module(name, rivals)
    local candidates, kept = {}, {}
    for index, template in ipairs((M.is_reserved(name) or steps > MAX_STEPS) and {} or templates) do
      local file = path.absolute("./" .. M.fill(template, name), root)
      candidates[index], kept[#kept + 1] =
        file, accepted[file] and not files.is_gone(file) and file or nil
    end
    for _, file in ipairs(kept[1] and kept or candidates) do
      if not (rivals and rivals[file]) then
        add_file(file)
      end
    end
  end

  ---For `require("recipes." .. name)`.
  local function add_modules_from(prefix)
    local start = prefix:reverse():match("^[^./]*"):reverse()
    local parent = prefix:sub(1, #prefix - #start)
    local rivals = rivals_by_count[#templates] or find_rivals(root, accepted, templates)
    rivals_by_count[#templates] = rivals
    for _, template in ipairs(steps < MAX_STEPS and prefix:find("^%C+$") and templates or {}) do
      local entries = files.list(root .. "/" .. M.fill(template:match("^[^?]*%?"), parent))
      steps = steps + 1 + #entries
      for _, entry in ipairs(entries) do
        if entry:sub(1, #start) == start then
          add_module(parent .. entry:gsub("%.lua$", ""), rivals)
        end
      end
    end
  end

  return function(text)
    found = {}
    local code, strings = split(text)
    for _, string in ipairs(code:find("package%.path") and strings or {}) do
      for template in string:gmatch("[^;]+") do
        local fits = #templates < MAX_TEMPLATES and template:find("^[^?]*%?.*%.lua$")
        templates[#templates + 1] = fits and template or nil
      end
    end
    local modules, computes_module = arguments_of(code, strings, "require")
    for _, module in ipairs(modules) do
      local add = module.is_prefix and add_modules_from or add_module
      add(module.text)
    end
    local computes_file = false
    for _, name in ipairs({ "dofile", "loadfile" }) do
      local literals, computed = arguments_of(code, strings, name)
      computes_file = computes_file or computed
      for _, literal in ipairs(literals) do
        computes_file = computes_file or literal.is_prefix
        add_loaded_file(literal.text)
      end
    end
    -- Where the argument is worked out, any string in the file may be it.
    for _, string in ipairs(strings) do
      if computes_module and string:find("^[%w_./-]+$") then
        add_module(string)
      end
      if computes_file then
        add_loaded_file(string)
      end
    end
    return found
  end
end

return M
