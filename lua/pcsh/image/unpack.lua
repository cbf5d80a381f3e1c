-- Unpacks a tar in a worker with a root of its own, so that its links and names lead nowhere else.
-- A layer's root is an overlay of those below: its links, parents and deletions then mean what they
-- would in the finished image.

local uv = require("luv")
local command = require("pcsh.exec.command")
local complaints = require("pcsh.image.complaints")
local owners = require("pcsh.owners")
local skopeo = require("pcsh.image.skopeo")
local store = require("pcsh.image.store")

local M = {}

local LARGEST_ID = (1 << 32) - 2
local MAX_REPORTS = 16 << 20

-- apt fetches as a user of its own, and stops if it can't become that user, in nobody's group.
local NOBODY = 65534
local APT_FILE = "/etc/apt/apt.conf.d/00pcsh-one-id"
local APT_AS_ROOT = 'APT::Sandbox::User "root";\n'

---@param ids pcsh.Ids
---@param range? pcsh.IdRange
local function last_id(ids, range)
  return ids.kind == "root" and LARGEST_ID or range and range.count or 0
end

---@param pull pcsh.Pull
---@param below pcsh.Stack
---@param blob string
---@param draft string
---@return pcsh.Step[]
local function steps_for(pull, below, blob, draft)
  local layer, work, ids = draft .. "/files", draft .. "-work", pull.ids
  local root = below[1] and draft .. "-root" or layer
  local steps = { command.spawn_step(), { "mkdir", "755", draft, layer } }
  if below[1] then
    local overlay = { "overlay", "userxattr,volatile", root, layer, work }
    for index = #below, 1, -1 do
      overlay[#overlay + 1] = store.path("layers", below[index].name) .. "/files"
    end
    steps[#steps + 1] = { "mkdir", "755", work, root }
    steps[#steps + 1] = overlay
  end
  -- stylua: ignore
  steps[#steps + 1] = {
    "unpack", blob, root, layer, last_id(ids, ids.uids), last_id(ids, ids.gids),
    pull.limits.size - below:total("size"), pull.limits.entries - below:total("entries"),
  }
  if math.min(last_id(ids, ids.uids), last_id(ids, ids.gids)) < NOBODY then
    steps[#steps + 1] = { "?remove", APT_FILE }
    steps[#steps + 1] = { "?write", APT_FILE, "644", APT_AS_ROOT }
  end
  steps[#steps + 1] = { "exit" }
  return steps
end

---@param pull pcsh.Pull
---@param ids pcsh.Ids
---@param steps pcsh.Step[]
---@param on_read fun(bytes: integer) hears how far the archive has been read
---@param number? integer the layer's, if it is one
---@return { size: integer, entries: integer }?
---@return pcsh.Failure?
local function run(pull, ids, steps, on_read, number)
  local worker <close>, refusal = owners.fork(ids)
  if not worker then
    return nil, refusal
  end
  local watch <close> = require("pcsh.image.watch").start(pull, function(lines)
    on_read(math.tointeger(lines:match("(%d+) %d+ %d+\n$")) or 0)
  end)
  watch.io.max_output = MAX_REPORTS
  local outcome = command.run(worker, steps, watch.io)
  -- The overlay must be gone before its upper folder lies beneath another.
  worker:close(true)
  if watch.stalled then
    return complaints.of_stalling(pull)
  elseif outcome.step or outcome.status ~= 0 then
    return complaints.of_unpacking(pull, number, outcome)
  end
  local size, entries = outcome.stdout:sub(-64):match(" (%d+) (%d+)\n$")
  return { size = tonumber(size), entries = tonumber(entries) }
end

---@param pull pcsh.Pull
---@param below pcsh.Stack
---@param hex string the layer's digest
---@param draft string a folder to make, in which `files` is the layer
---@param count integer how many layers the image has
---@return { size: integer, entries: integer, token?: string }?
---@return pcsh.Failure?
function M.layer(pull, below, hex, draft, count)
  local blob, number = ("%s/%s/%s"):format(pull.folder, skopeo.BLOBS, hex), #below + 1
  local info = uv.fs_stat(blob)
  if not info then
    local message = "layer %d is not in it, but on another server; choose another image"
    return complaints.cannot_pull(pull.reference, "bad_image", message, number)
  end
  return run(pull, pull.ids, steps_for(pull, below, blob, draft), function(bytes)
    local percent = bytes * 100 // (info.size + 1)
    pull.progress:show("unpacking layer %d of %d: %d%%", number, count, percent)
  end, number)
end

---The tar of a whole layout. All in it becomes the user's.
---@param pull pcsh.Pull
---@param placing pcsh.Step[] that put it in the pull's folder
---@param name string there
---@param folder string to make
---@return table? facts
---@return pcsh.Failure?
function M.archive(pull, placing, name, folder)
  local steps = require("pcsh.lists").join({ { "chdir", pull.folder } }, placing, {
    command.spawn_step(),
    { "mkdir", "700", folder },
    { "unpack", name, folder, folder, 0, 0, pull.limits.size, pull.limits.entries },
    { "exit" },
  })
  return run(pull, owners.for_host(), steps, function(bytes)
    pull.progress:show("reading: %s", require("pcsh.units").format_size(bytes))
  end)
end

return M
