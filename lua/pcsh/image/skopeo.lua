-- Has skopeo copy an image into a pull's folder, as an OCI layout. It checks every digest.

local uv = require("luv")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local references = require("pcsh.image.reference")
local units = require("pcsh.units")

local M = { LAYOUT = "layout", BLOBS = "layout/blobs/sha256" }

local POLL_MS = 100

---@return string? path
---@return pcsh.Failure?
function M.program()
  local chosen = os.getenv("PCSH_SKOPEO") or ""
  local program = chosen ~= "" and uv.fs_realpath(chosen)
    or chosen == "" and require("pcsh.programs").find("skopeo")
  if not program then
    local message = "skopeo, which pulls images, is missing%s; run `sudo apt install skopeo`,"
      .. " or set PCSH_SKOPEO to its path"
    return failure("missing_tool", message, chosen ~= "" and " from " .. chosen or "")
  end
  return program
end

---Paths are relative to the pull's folder, because skopeo reads a colon as the end of one.
---@param program string
---@param reference pcsh.Reference
---@return string[]
function M.argv(program, reference)
  -- stylua: ignore
  local argv = {
    program, "--tmpdir", "tmp", "copy",
    "--preserve-digests", "--remove-signatures", "--dest-oci-accept-uncompressed-layers",
  }
  if reference.registry and references.is_loopback(reference.registry) then
    argv[#argv + 1] = "--src-tls-verify=false"
  end
  argv[#argv + 1] = reference.form and reference.form .. ":source" .. reference.selector
    or "docker://" .. reference.name
  argv[#argv + 1] = "oci:" .. M.LAYOUT .. ":image"
  return argv
end

---Notes the size of each file that skopeo is writing. A finished blob moves away.
---@param folder string
---@param sizes table<string, integer>
local function note_sizes(folder, sizes)
  for _, name in ipairs(files.list(folder)) do
    local path = folder .. "/" .. name
    local info = uv.fs_lstat(path)
    if info and info.type == "file" then
      sizes[path] = info.size
    elseif info and info.type == "directory" and path:sub(-#M.BLOBS) ~= M.BLOBS then
      note_sizes(path, sizes)
    end
  end
end

---skopeo reports progress only to a terminal, so its files are watched instead.
---@param pull pcsh.Pull
---@param argv string[]
---@return pcsh.RunResult? result with `timed_out` set if it stalled
---@return pcsh.Failure?
local function run_watched(pull, argv)
  local timer, sizes, received = assert(uv.new_timer()), {}, 0
  local last_progress, stalled = uv.hrtime(), false
  local function check(cancel)
    note_sizes(pull.folder, sizes)
    local total = 0
    for _, size in pairs(sizes) do
      total = total + size
    end
    if total ~= received then
      received, last_progress = total, uv.hrtime()
      pull.progress:show("pulling: %s", units.format_size(total))
    elseif pull.timeout_ms > 0 and (uv.hrtime() - last_progress) / 1e6 > pull.timeout_ms then
      stalled = true
      cancel()
    end
  end
  pull.progress:show("pulling")
  local result, refusal = require("pcsh.exec").run({
    command = argv,
    workdir = pull.folder,
    timeout = 0,
    on_output = function()
      last_progress = uv.hrtime()
    end,
    on_start = function(cancel)
      timer:start(POLL_MS, POLL_MS, function()
        check(cancel)
      end)
    end,
  })
  timer:close()
  if result then
    result.timed_out = stalled and not result.ok
  end
  return result, refusal
end

---@param pull pcsh.Pull
---@return true?
---@return pcsh.Failure?
local function link_source(pull)
  local reference, link = pull.reference, pull.folder .. "/source"
  local real = uv.fs_realpath(assert(reference.path))
  local wanted = reference.form == "oci" and "folder" or "file"
  if not real or host.file_kind(real) ~= wanted then
    local message = "cannot pull %q: there is no such %s; the forms are oci:DIR[:TAG],"
      .. " oci-archive:FILE and docker-archive:FILE"
    return failure("unknown_image", message, reference.name, wanted)
  end
  uv.fs_symlink(real, link)
  return true
end

---@param pull pcsh.Pull
---@return true?
---@return pcsh.Failure?
function M.copy(pull)
  local program, refusal = M.program()
  local ready, result = program ~= nil, nil
  if ready and pull.reference.form then
    ready, refusal = link_source(pull)
  end
  if program and ready then
    files.make_folder(pull.folder .. "/tmp")
    result, refusal = run_watched(pull, M.argv(program, pull.reference))
  end
  if not result then
    return nil, refusal
  elseif not result.ok then
    return require("pcsh.image.complaints").of_skopeo(pull, result)
  end
  return true
end

return M
