-- Accepting a project's config as it is now. None of it runs here.

local failure = require("pcsh.failure")
local files = require("pcsh.files")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local references = require("pcsh.config.references")
local source = require("pcsh.config.source")
local state = require("pcsh.config.state")
local trust = require("pcsh.config.trust")

local M = {}

local MAX_FILES, MAX_TOTAL_BYTES = 500, 8 * 1000 * 1000

---@class pcsh.Candidate: pcsh.TrustedFile
---@field status "new"|"changed"|"unchanged"

---The project's two files, those that the user names or once named, and all that these refer to.
---@param root string
---@param named string[] absolute paths
---@return pcsh.Candidate[]?
---@return pcsh.Failure?
function M.gather(root, named)
  local queue, is_named, before = { root .. state.PROJECT_LUA, root .. state.PROJECT_JSON }, {}, {}
  for _, file in ipairs(trust.stored(root) or {}) do
    before[file.path], is_named[file.path] = file.text, file.named
    queue[#queue + 1] = file.named and file.path or nil
  end
  for _, file in ipairs(named) do
    if not require("pcsh.host").file_kind(file) then
      return failure("bad_request", "cannot trust %s: there is no such file", file)
    end
    queue[#queue + 1], is_named[file] = file, true
  end
  local found, seen, total, scan = {}, {}, 0, references.scanner(root, before)
  for _, file in ipairs(queue) do
    local text, problem
    if not seen[file] then
      seen[file], text, problem = true, source.read(file)
    end
    if problem then
      return failure("bad_config", "%s %s; replace or remove it", file, problem)
    elseif text then
      local status = not before[file] and "new" or before[file] == text and "unchanged" or "changed"
      found[#found + 1] = { path = file, text = text, named = is_named[file], status = status }
      total = total + #text
      if #found > MAX_FILES or total > MAX_TOTAL_BYTES then
        local message = "the config of %s loads over %d files or 8 MB, which is too much to trust"
        return failure("bad_config", message, root, MAX_FILES)
      end
      local more = file ~= root .. state.PROJECT_JSON and scan(text) or {}
      lists.extend(queue, more)
    end
  end
  return found
end

---@param root string
---@param accepted pcsh.TrustedFile[]
---@return true?
---@return pcsh.Failure?
function M.store(root, accepted)
  local parts = { trust.HEADER, trust.ROOT:pack(root) }
  local record = require("pcsh.project").trust_record(root)
  for _, file in ipairs(accepted) do
    parts[#parts + 1] = trust.ENTRY:pack(file.path, file.named and 1 or 0, file.text)
  end
  local ok, problem = files.make_folder((path.split(record)))
  if ok then
    ok, problem = files.write_atomically(record, table.concat(parts))
  end
  if not ok then
    return failure("host_error", "cannot write %s: %s", record, problem)
  end
  return true
end

---@param root string
---@param file string
---@return string
function M.shown(root, file)
  return path.within(file, root) and path.relative(file, root) or file
end

---A command can make a pcsh.lua in a subfolder, and an empty one would drop all the rules there.
---@param root string
---@param found pcsh.Candidate[]
---@return string? sentence if a new pcsh.lua takes the place of a trusted project's config
function M.displaced(root, found)
  local is_new = found[1]
    and found[1].path == root .. state.PROJECT_LUA
    and found[1].status == "new"
  local outer = is_new and require("pcsh.project").marked_around((path.split(root)))
  return outer and trust.stored(outer) and ("Here the config of %s no longer holds."):format(outer)
    or nil
end

---The files are read before the question, so that a yes can't cover a later edit.
---@param confirm fun(question: string): boolean
---@return boolean? accepted
---@return pcsh.Failure?
function M.ask(confirm)
  local root = assert(state.project).root
  local found, refusal = M.gather(root, {})
  if not found then
    return nil, refusal
  end
  local names, power = {}, "can widen or turn off the sandbox"
  for index, file in ipairs(found) do
    names[index] = ("%s (%s)"):format(M.shown(root, file.path), file.status)
    if file.path ~= root .. state.PROJECT_JSON then
      power = "can run code on this computer, outside any sandbox"
    end
  end
  local sentences = { ("The config of %s %s: %s."):format(root, power, table.concat(names, ", ")) }
  sentences[2] = M.displaced(root, found)
  if not confirm(table.concat(sentences, " ") .. " Trust it?") then
    return false
  end
  return M.store(root, found)
end

---Why a project's config did not run.
---@param root string
---@param changed? string
---@return pcsh.Failure
function M.refusal(root, changed)
  local lua = root .. state.PROJECT_LUA
  local file = changed or require("pcsh.host").file_kind(lua) and lua or root .. state.PROJECT_JSON
  local text, problem = source.read(file)
  local message = problem and "%s " .. problem .. ", so it can't be trusted; replace or remove it"
    or changed and not text and "%s is gone since you trusted this project; run `pcsh trust`"
    or changed and "%s has changed since you trusted this project; read it, then run `pcsh trust`"
    or "%s is not trusted yet; read it, then run `pcsh trust`"
  -- It may be another project's file too, and be trusted there.
  local place = (problem or path.within(file, root)) and "" or " in " .. root
  return failure.new("untrusted", message .. "%s", file, place)
end

---@param root string the project that it was trusted in
---@param file string
---@return pcsh.Failure
function M.changed_script(root, file)
  if root == (state.project and state.project.root) then
    return M.refusal(root, file)
  end
  local message = "%s has changed since you trusted it; read it, then run `%s` in %s"
  local command = require("pcsh.text").command_line({ "pcsh", "trust", file })
  return failure.new("untrusted", message, file, command, root)
end

return M
