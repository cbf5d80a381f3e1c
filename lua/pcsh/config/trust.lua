-- What the user has accepted of a project: a copy of each file's text. Comparing with a copy is
-- quicker than hashing, and the bytes that are compared are the ones that run.

local places = require("pcsh.places")
local projects = require("pcsh.project")
local source = require("pcsh.config.source")
local state = require("pcsh.config.state")

-- Not JSON, which can't hold text that isn't UTF-8: a header, the root, then the entries.
local M = { HEADER = "pcsh trust, format 1\n", ROOT = "<s4", ENTRY = "<s4Bs4", MAX_BYTES = 1 << 24 }

local MAX_ROOT_BYTES = 4 + 4096

---@class pcsh.TrustedFile
---@field path string
---@field text string
---@field named? boolean whether the user named it, so that it stays although nothing refers to it

---@param record string
---@param root string
---@return pcsh.TrustedFile[]?
local function decode(record, root)
  local files, owner, position = {}, M.ROOT:unpack(record, #M.HEADER + 1)
  while position <= #record do
    local path, named, text, after = M.ENTRY:unpack(record, position)
    files[#files + 1], position = { path = path, text = text, named = named == 1 }, after
  end
  return owner == root and files or nil
end

---A record that is damaged, or in another format, trusts nothing.
---@param root string
---@return pcsh.TrustedFile[]?
function M.stored(root)
  local record = source.read(projects.trust_record(root), M.MAX_BYTES)
  if record and record:sub(1, #M.HEADER) == M.HEADER then
    local decoded, files = pcall(decode, record, root)
    return decoded and files or nil
  end
end

---The accepted files of the projects inside one, which would lose their rules with them.
---@param root string
---@return string[]
function M.nested_files(root)
  local files, folder, found = require("pcsh.files"), places.data() .. "/trust", {}
  for _, name in ipairs(files.list(folder)) do
    local start = files.read(folder .. "/" .. name, #M.HEADER + MAX_ROOT_BYTES) or ""
    local is_whole, owner = pcall(string.unpack, M.ROOT, start, #M.HEADER + 1)
    local is_nested = is_whole and owner ~= root and require("pcsh.path").within(owner, root)
    for _, file in ipairs(is_nested and M.stored(owner) or {}) do
      found[#found + 1] = not files.is_gone(file.path) and file.path or nil
    end
  end
  return found
end

---@param root string
---@return table<string, string>? texts by path, if all is as it was accepted
---@return string? changed the first file that is not; none if nothing was ever accepted
function M.verify(root)
  local files, texts = M.stored(root), {}
  if not files then
    return nil
  end
  for _, file in ipairs(files) do
    if source.read(file.path) ~= file.text then
      return nil, file.path
    end
    texts[file.path] = file.text
  end
  for _, path in ipairs({ root .. state.PROJECT_LUA, root .. state.PROJECT_JSON }) do
    if not texts[path] and require("pcsh.host").file_kind(path) then
      return nil, path
    end
  end
  return texts
end

return M
