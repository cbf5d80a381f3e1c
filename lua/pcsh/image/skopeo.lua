-- Has skopeo copy an image into a pull's folder, as an OCI layout. It checks every digest.

local uv = require("luv")
local command = require("pcsh.exec.command")
local complaints = require("pcsh.image.complaints")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local owners = require("pcsh.owners")
local path = require("pcsh.path")
local programs = require("pcsh.programs")
local references = require("pcsh.image.reference")

local M = { LAYOUT = "layout", BLOBS = "layout/blobs/sha256" }

local LOGIN_PATHS = { REGISTRY_AUTH_FILE = true, DOCKER_CONFIG = true }
local GZIP_MAGIC = "\x1f\x8b"

---@return string? path
---@return pcsh.Failure?
function M.program()
  local chosen = os.getenv("PCSH_SKOPEO") or ""
  local program
  if chosen ~= "" then
    program = uv.fs_realpath(chosen)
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

---An image's path is relative to the pull's folder, because skopeo reads a colon as its end.
---@param program string
---@param pull pcsh.Pull
---@param source string as skopeo names it, without a local form's tag
---@param compressing? boolean whether plain layers are to be compressed, and so get other digests
---@return string[]
local function copy_argv(program, pull, source, compressing)
  local reference = pull.reference
  local argv = { program, "--tmpdir", pull.folder .. "/tmp", "copy", "--remove-signatures" }
  if not compressing then
    argv[#argv + 1] = "--preserve-digests"
    argv[#argv + 1] = "--dest-oci-accept-uncompressed-layers"
  end
  if reference.registry and references.is_loopback(reference.registry) then
    argv[#argv + 1] = "--src-tls-verify=false"
  end
  argv[#argv + 1] = source .. (reference.selector or "")
  argv[#argv + 1] = "oci:" .. M.LAYOUT .. ":image"
  return argv
end

---@param pull pcsh.Pull of a local form
---@return string? path without links
---@return pcsh.Failure?
local function find_source(pull)
  local reference = pull.reference
  local real = pull.sealed or uv.fs_realpath(assert(reference.path))
  local wanted = reference.form == "oci" and "folder" or "file"
  if not real or host.file_kind(real) ~= wanted then
    local message = "there is no such %s; the forms are oci:DIR[:TAG], oci-archive:FILE and"
      .. " docker-archive:FILE, where a path ends at a colon and is no pipe"
    return complaints.cannot_pull(reference, "unknown_image", message, wanted)
  end
  return real
end

---Puts a local form in the pull's folder. A sealed one may be a sandbox's work, and so may what is
---taken out of it into `tmp`: a link in either could lead to an image that the policy hides.
---@param pull pcsh.Pull
---@param real string
---@param name string
---@return pcsh.Step[]
local function source_steps(pull, real, name)
  if not pull.sealed then
    return { { "?symlink", real, name } }
  end
  return {
    pull.reference.form == "oci" and { "?mkdir", "700", name } or { "write", name, "600", "" },
    { "seal", real, name },
    { "seal", "tmp", "tmp" },
  }
end

---skopeo runs in another folder than the one that a relative path means.
---@return pcsh.Step
local function environment_step()
  local env = uv.os_environ()
  for name in pairs(LOGIN_PATHS) do
    if (env[name] or "") ~= "" then
      env[name] = path.absolute(env[name], uv.cwd() or "/")
    end
  end
  return command.env_step(env)
end

---@param pull pcsh.Pull
---@param argv string[]
---@param steps pcsh.Step[]
---@return true?
---@return pcsh.Failure?
local function run(pull, argv, steps)
  local is_local = pull.reference.form ~= nil
  local worker <close>, refusal = owners.fork(is_local and owners.for_host() or nil)
  if not worker then
    return nil, refusal
  end
  -- A manifest can name any URL for a blob, and a sandbox may have written this one.
  worker:send({ is_local and { "network" } or nil })
  worker:send({ { "chdir", pull.folder }, { "umask", "077" }, { "?mkdir", "700", "tmp" } })
  worker:send({ environment_step() })
  worker:send(steps)
  local watch <close> = require("pcsh.image.watch").start(pull, pull.folder .. "/" .. M.BLOBS)
  local outcome =
    command.run(worker, { command.spawn_step(0, true), command.exec_step(argv) }, watch.io)
  if command.never_started(outcome) then
    return complaints.of_storing(pull.reference, ("%s: %s"):format(outcome.errno, outcome.reason))
  elseif outcome.status ~= 0 or outcome.step then
    local result = command.result(outcome)
    result.timed_out = watch.stalled
    return complaints.of_skopeo(pull, result)
  end
  return true
end

---@param program string
---@param pull pcsh.Pull
---@param steps pcsh.Step[]
---@return true?
---@return pcsh.Failure?
local function copy_local(program, pull, steps)
  local form = pull.reference.form
  local copied, refusal = run(pull, copy_argv(program, pull, form .. ":source"), steps)
  local said = refusal and refusal.message or ""
  if form == "docker-archive" and said:find("expected 0, got") then
    -- `docker save` writes a repeated layer as a link, which skopeo takes to be empty unless it
    -- compresses the layer.
    return run(pull, copy_argv(program, pull, form .. ":source", true), steps)
  elseif form == "oci-archive" and said:find("chown ", 1, true) then
    -- skopeo tries to give root the folders that an archive has no entries for.
    local untar = { programs.find("tar") or "/bin/tar", "-xf", "./source", "-C", "tmp" }
    copied, refusal = run(pull, untar, steps)
    if copied then
      return run(pull, copy_argv(program, pull, "oci:tmp"), steps)
    end
  end
  return copied, refusal
end

---@param pull pcsh.Pull
---@return true?
---@return pcsh.Failure?
function M.copy(pull)
  local program, refusal = M.program()
  if not program then
    return nil, refusal
  elseif not pull.reference.form then
    return run(pull, copy_argv(program, pull, "docker://" .. pull.reference.name), {})
  end
  local real, missing = find_source(pull)
  if not real then
    return nil, missing
  elseif pull.reference.form ~= "docker-archive" or files.read(real, #GZIP_MAGIC) ~= GZIP_MAGIC then
    return copy_local(program, pull, source_steps(pull, real, "source"))
  end
  -- `docker save | gzip` is common, and Debian 12's skopeo can't read it.
  local gunzip = { programs.find("gzip") or "/bin/gzip", "-dkf", "source.gz" }
  local unzipped, unreadable = run(pull, gunzip, source_steps(pull, real, "source.gz"))
  if not unzipped then
    return nil, unreadable
  end
  return copy_local(program, pull, {})
end

return M
