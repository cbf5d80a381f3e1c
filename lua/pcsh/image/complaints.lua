-- Turns what went wrong in a pull into its cause and the next step.

local failure = require("pcsh.failure")
local references = require("pcsh.image.reference")
local units = require("pcsh.units")

local M = {}

local FULL = "the disk is full; free some space, as with `pcsh image prune`"
local DAMAGED = "it is damaged, or of another form: docker-archive: is for what `docker save` "
  .. "wrote, oci-archive: for a tar of an OCI layout, and oci: for its folder"

local BEFORE_A_NAME = { "initializing source", "reading manifest", "for reference", "tag" }

---A connection that broke, which is worth another try.
local BREAKS = { "unexpected EOF", ": EOF", "connection reset by peer", "broken pipe" }

---The first whose words are in skopeo's complaint applies. An advice's {words} are filled in.
-- stylua: ignore
local CAUSES = {
  { code = "disk_full", words = { "no space left", "quota exceeded" }, advice = FULL },
  {
    code = "wrong_architecture",
    words = { "no image found in" },
    advice = "it has no build for {platform}; choose another image or tag",
  },
  {
    code = "pull_failed",
    words = { "unexpectedly received a manifest list" },
    advice = "it is a set of sets of images; name an inner one by its digest or its own tag",
  },
  {
    code = "wrong_digest",
    words = { "digest did not match", "does not match provided", "does not match expected" },
    advice = "it doesn't match its digest, so it is damaged or forged; get it again from its maker",
  },
  {
    code = "needs_login",
    words = {
      "unauthorized", "authentication required", "denied:", "403 (forbidden)", "statuscode: 403",
      "resource is denied",
    },
    advice = "it doesn't exist, or needs a login; check the name, or run `skopeo login {login}`",
  },
  {
    code = "needs_approval",
    words = { "too many levels of symbolic links" },
    advice = "its links aren't followed for a model; the user can run `{pull}`",
  },
  {
    code = "unknown_image",
    words = {
      "manifest unknown", "name unknown", "no descriptor found", "404 (not found)",
      "statuscode: 404", "repository name not known", "tag not found",
    },
    advice = "there is no such image; check the name and the tag or digest",
  },
  {
    code = "pull_failed",
    cause = "several_images",
    words = { "expected 1 item", "more than one image" },
    advice = "it holds several images; name one, as in oci:DIR:TAG, oci-archive:FILE:TAG or "
      .. "docker-archive:FILE:NAME:TAG",
  },
  {
    code = "bad_image",
    words = { "index.json: no such file", "loading tar component", "gzip:" },
    advice = DAMAGED,
  },
  {
    code = "unreachable",
    words = { "x509:" },
    advice = "the certificate of {registry} isn't trusted; if it has a private CA, put that in "
      .. "~/.config/containers/certs.d/{registry}/ca.crt",
  },
  {
    code = "unreachable",
    words = { "http response to https client" },
    advice = "{registry} has no TLS; to use it so, mark it `insecure` in "
      .. "~/.config/containers/registries.conf",
  },
  {
    code = "unreachable",
    words = { "pinging container registry", "dial tcp", "connection reset" },
    advice = "{registry} can't be reached; check the network, and HTTPS_PROXY if you need one",
  },
}

---@param reference pcsh.Reference
---@param code string
---@param format string
---@param ... any
---@return nil
---@return pcsh.Failure
function M.cannot_pull(reference, code, format, ...)
  return failure(code, "cannot pull %q: " .. format, references.short(reference.name), ...)
end

---For a failure to write one of the store's own files.
---@param reference pcsh.Reference
---@param problem? string
---@return nil
---@return pcsh.Failure
function M.of_storing(reference, problem)
  if tostring(problem):find("ENOSPC") or tostring(problem):find("EDQUOT") then
    return M.cannot_pull(reference, "disk_full", FULL)
  end
  return M.cannot_pull(reference, "host_error", "%s", problem)
end

---@param pull pcsh.Pull
---@return nil
---@return pcsh.Failure
function M.of_stalling(pull)
  local message = "there was no progress for %s; try again, or raise PCSH_TIMEOUT_MS or the"
    .. " --timeout of `pcsh image pull`, where 0 turns it off"
  return M.cannot_pull(pull.reference, "timed_out", message, units.format_duration(pull.timeout_ms))
end

---@param pull pcsh.Pull
---@return nil
---@return pcsh.Failure
function M.of_interruption(pull)
  return M.cannot_pull(pull.reference, "interrupted", "it was interrupted")
end

---@param pull pcsh.Pull
---@param what string
---@param signal? integer
---@return nil
---@return pcsh.Failure
local function of_signal(pull, what, signal)
  if not signal or require("pcsh.exec.signals").is_cancelled() then
    return M.of_interruption(pull)
  end
  local message = "%s was ended by signal %d; if memory ran out, free some, and try again"
  return M.cannot_pull(pull.reference, "pull_failed", message, what, signal)
end

---The message of skopeo's last log line.
---@param stderr string
---@return string
local function last_words(stderr)
  local line = stderr:match("([^\n]*)%s*$")
  local message = line:match('msg="(.*)"')
  return message and "skopeo: " .. message:gsub("\\[nt]", " "):gsub("\\(.)", "%1"):sub(-400) or line
end

---An image's name, or a URL, may hold any word.
---@param said string
---@param registry? string
---@return string
local function without_names(said, registry)
  local nameless = said:lower()
  for _, before in ipairs(BEFORE_A_NAME) do
    nameless = nameless:gsub(before .. " %S+", before)
  end
  local host = registry and registry:match("^[^:]*%.[^:]*") or "/"
  nameless = nameless:gsub("%S+", function(word)
    local is_name = word:find("/", 1, true) or word:find(host, 1, true)
    return is_name and (word:match("/(index%.json:)$") or "")
  end)
  return nameless
end

---@param complaint string
---@param phrases string[]
local function has_any(complaint, phrases)
  for _, words in ipairs(phrases) do
    if complaint:find(words, 1, true) then
      return true
    end
  end
  return false
end

---@param complaint string
local function first_cause(complaint)
  for _, cause in ipairs(CAUSES) do
    if has_any(complaint, cause.words) then
      return cause
    end
  end
end

---@param pull pcsh.Pull
---@param result pcsh.RunResult
---@return nil
---@return pcsh.Failure
function M.of_skopeo(pull, result)
  local reference = pull.reference
  if result.signal then
    return of_signal(pull, "skopeo", result.signal)
  end
  local said = require("pcsh.text").escape(result.problem or last_words(result.stderr:sub(-2000)))
  local registry = reference.registry or "its source"
  local values = {
    login = registry .. (references.is_loopback(registry) and " --tls-verify=false" or ""),
    pull = require("pcsh.text").command_line({ "pcsh", "image", "pull", reference.name }),
    registry = registry,
    platform = "linux/" .. require("pcsh.image.platform").architecture(),
  }
  local complaint = without_names(said, reference.registry)
  local known = first_cause(complaint)
  local words = known and ("%s (%s)"):format(known.advice:gsub("{(%l+)}", values), said) or said
  local _, refusal = M.cannot_pull(reference, known and known.code or "pull_failed", "%s", words)
  refusal.cause = has_any(said, BREAKS) and "broken_off"
    or complaint:find("expected 0, got", 1, true) and "empty_layer"
    or known and known.cause
  return nil, refusal
end

---@param pull pcsh.Pull
---@param number? integer the layer's, from 1; absent for the tar of a whole layout
---@param outcome pcsh.WorkerOutcome
---@return nil
---@return pcsh.Failure
function M.of_unpacking(pull, number, outcome)
  local reference, errno = pull.reference, outcome.errno
  local detail = require("pcsh.text").escape(outcome.detail or outcome.reason or "")
  if not outcome.step then
    return of_signal(pull, "unpacking", outcome.signal)
  elseif errno == "ENOSPC" or errno == "EDQUOT" then
    return M.cannot_pull(reference, "disk_full", FULL)
  elseif outcome.step[1] ~= "unpack" and not number then
    return M.of_storing(reference, ("%s: %s"):format(errno, detail))
  elseif outcome.step[1] ~= "unpack" then
    local message, places = "cannot stack its layers in %s (%s); %s", require("pcsh.places")
    local advice = places.data_advice()
    return M.cannot_pull(reference, "host_error", message, places.data(), detail, advice)
  elseif errno == "ERANGE" then
    local message = "it unpacks to more than %s; raise PCSH_IMAGE_MAX_SIZE if you trust it"
    return M.cannot_pull(reference, "too_large", message, units.format_size(pull.limits.size))
  elseif errno == "EOVERFLOW" then
    local message = "it has more than %d entries; raise PCSH_IMAGE_MAX_ENTRIES if you trust it"
    return M.cannot_pull(reference, "too_large", message, pull.limits.entries)
  elseif detail:find("^libarchive") then
    local message = "%s; run `sudo apt install libarchive13`"
    return M.cannot_pull(reference, "missing_tool", message, detail)
  elseif not number then
    return M.cannot_pull(reference, "bad_image", "%s (%s)", DAMAGED, detail)
  end
  local message = "layer %d can't be unpacked (%s); build the image again, or tell its maker"
  return M.cannot_pull(reference, "bad_image", message, number, detail)
end

return M
