-- Has skopeo copy an image into a pull's folder, as an OCI layout. It checks every digest.

local command = require("pcsh.exec.command")
local complaints = require("pcsh.image.complaints")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local owners = require("pcsh.owners")
local programs = require("pcsh.programs")
local references = require("pcsh.image.reference")
local watches = require("pcsh.image.watch")

local M = { LAYOUT = "layout", BLOBS = "layout/blobs/sha256", EXTRACTED = "extracted" }

---@return string? path
---@return pcsh.Failure?
function M.program()
  local chosen = os.getenv("PCSH_SKOPEO") or ""
  local program
  if chosen ~= "" then
    program = host.real_path(chosen)
  else
    program = programs.find("skopeo")
  end
  if not program then
    local message = "skopeo, which pulls images, is missing%s; run `sudo apt install skopeo`,"
      .. " or set PCSH_SKOPEO to its path"
    return failure("missing_tool", message, chosen ~= "" and " from " .. chosen or "")
  end
  return program
end

---Runs skopeo, or a program that prepares its source, in the pull's folder.
---@param pull pcsh.Pull
---@param argv string[]
---@param steps pcsh.Step[] before it
---@return true?
---@return pcsh.Failure?
function M.run(pull, argv, steps)
  local is_local = pull.reference.form ~= nil
  local worker <close>, refusal = owners.fork(is_local and owners.for_host() or nil)
  if not worker then
    return nil, refusal
  end
  -- A manifest can name any URL for a blob, and a sandbox may have written this one.
  worker:send({ is_local and { "network" } or nil })
  worker:send({ { "chdir", pull.folder }, { "umask", "077" }, { "?mkdir", "700", "tmp" } })
  worker:send({ command.env_step(pull.env) })
  worker:send(steps)
  local watch <close> = watches.of_download(pull, { ".", "tmp", M.LAYOUT })
  local outcome =
    command.run(worker, { command.spawn_step(0, true), command.exec_step(argv) }, watch.io)
  if command.never_started(outcome) then
    return complaints.of_storing(pull.reference, ("%s: %s"):format(outcome.errno, outcome.reason))
  elseif watch.stalled then
    return complaints.of_stalling(pull)
  elseif outcome.status ~= 0 or outcome.step then
    return complaints.of_skopeo(pull, command.result(outcome))
  end
  return true
end

---@param pull pcsh.Pull
---@param source string as skopeo names it. A path is relative to the pull's folder, because skopeo
---reads a colon as its end.
---@param steps pcsh.Step[] that put it there
---@param compressing? boolean whether plain layers are to be compressed, and so get other digests
---@return true?
---@return pcsh.Failure?
function M.copy(pull, source, steps, compressing)
  local program, refusal = M.program()
  if not program then
    return nil, refusal
  end
  local reference = pull.reference
  local argv = { program, "--tmpdir", pull.folder .. "/tmp", "copy", "--remove-signatures" }
  if not compressing then
    argv[#argv + 1] = "--preserve-digests"
    argv[#argv + 1] = "--dest-oci-accept-uncompressed-layers"
  end
  if reference.registry and references.is_loopback(reference.registry) then
    argv[#argv + 1] = "--src-tls-verify=false"
  end
  argv[#argv + 1] = source
  argv[#argv + 1] = "oci:" .. M.LAYOUT .. ":image"
  local copied, uncopied = M.run(pull, argv, steps)
  local is_amd64 = require("pcsh.image.platform").architecture() == "amd64"
  if uncopied and uncopied.code == "wrong_architecture" and is_amd64 then
    -- That is the plain build too, but skopeo takes only one with no variant.
    table.insert(argv, 2, "--override-variant=v1")
    local as_v1, refusal_of_v1 = M.run(pull, argv, steps)
    local has_none = refusal_of_v1 and refusal_of_v1.code == uncopied.code
    return as_v1, has_none and uncopied or refusal_of_v1
  end
  return copied, uncopied
end

return M
