-- Images, which Apple's service stores.

local cli = require("pcsh.backends.apple.cli")
local failure = require("pcsh.failure")
local text = require("pcsh.text")

local M = {}

local PLATFORM = "linux/arm64"

---@param reference string
---@return pcsh.Failure? failure none if Apple's CLI can take it
function M.unusable(reference)
  local message
  if reference == "host" then
    message = 'the back end "apple" has no image %q; name one from a registry, as alpine:latest'
  elseif (require("pcsh.image.reference").parse(reference) or {}).form then
    message = 'the back end "apple" cannot read %q; '
      .. "load it with `container image load --input FILE`, then use its name"
  elseif not reference:find("^[%w[][%w._:/@%[%]-]*$") then
    message = "%q is not an image's name; one looks like alpine:latest"
  end
  return message and failure.new("bad_image", message, reference)
end

---@param row table as `image list` and `image inspect` print it
---@return pcsh.ImageEntry
local function entry_of(row)
  local configuration, size = row.configuration or {}, nil
  for _, variant in ipairs(row.variants or {}) do
    size = (size or 0) + (variant.size or 0)
  end
  local digest = (configuration.descriptor or {}).digest or ("sha256:" .. tostring(row.id))
  return { reference = configuration.name, digest = digest, size = size }
end

---A line comes each second even when nothing moves, and differs then only in its time and speed.
---@param line string
---@return string
local function progress_in(line)
  return (line:gsub(",? ?[%w.,]+ %a+/s", ""):gsub(" %[[%dhms ]+%]", ""))
end

---@param reference string
---@param context pcsh.Context
---@param timeout_ms? integer how long it may go without progress
---@return true?
---@return pcsh.Failure?
local function download(reference, context, timeout_ms)
  local refusal, job, progress, outcome
  if not timeout_ms then
    timeout_ms, refusal = require("pcsh.exec.timeout").resolve(nil, context.attended)
  end
  if not timeout_ms then
    return nil, refusal
  elseif context.attended then
    context.note(text.format("pulling %q", reference))
  end
  local deadline <close> = require("pcsh.deadline")(function()
    job:cancel(require("pcsh.exec.signals").TERM)
  end)
  local unread = ""
  local function on_output(chunk)
    unread = (unread .. chunk):gsub("([^\n]*)\n", function(line)
      if progress_in(line) ~= progress then
        progress = progress_in(line)
        deadline:allow(timeout_ms)
      end
      return ""
    end)
  end
  -- Without a platform it would download every one.
  local chosen = os.getenv("CONTAINER_DEFAULT_PLATFORM") or ""
  local platform = "--platform=" .. (chosen ~= "" and chosen or PLATFORM)
  outcome, refusal = cli.run({
    arguments = { "image", "pull", "--progress=plain", platform, "--", reference },
    streams = { stderr = "pipe", limit = 1 << 24, on_output = on_output },
    on_start = function(started)
      job = started
      deadline:allow(timeout_ms)
    end,
  })
  if not outcome then
    return nil, refusal
  elseif deadline.expired then
    local doing = text.format("get further in pulling %q", reference)
    return require("pcsh.backends.apple.diagnose").stalled(doing, timeout_ms)
  elseif outcome.status ~= 0 then
    return cli.failed(text.format("pull %q", reference), outcome)
  end
  return true
end

---Pulls the image unless it is there, so that the download counts against no other time limit.
---@param reference string
---@param context pcsh.Context
---@param timeout_ms? integer
---@return true?
---@return pcsh.Failure?
function M.ensure(reference, context, timeout_ms)
  local unusable = cli.unfit_host() or M.unusable(reference)
  if unusable then
    return nil, unusable
  end
  local found, refusal = cli.call("look for the image", { "image", "inspect", "--", reference })
  if refusal and refusal.code == "backend_error" then
    return download(reference, context, timeout_ms)
  end
  return found and true, refusal
end

---@param reference string
---@param context pcsh.Context
---@param timeout_ms? integer
---@return pcsh.ImageEntry?
---@return pcsh.Failure?
function M.pull(reference, context, timeout_ms)
  local refusal = cli.unfit_host() or M.unusable(reference)
  if not refusal then
    refusal = select(2, download(reference, context, timeout_ms))
  end
  if refusal then
    return nil, refusal
  end
  local rows
  rows, refusal = cli.rows("look at the image", { "image", "inspect", "--", reference })
  return rows and entry_of(rows[1] or {}), refusal
end

---@return pcsh.ImageEntry[]?
---@return pcsh.Failure?
function M.list()
  local rows, refusal = cli.rows("list images", { "image", "list", "--format=json" })
  for index, row in ipairs(rows or {}) do
    rows[index] = entry_of(row)
  end
  return rows, refusal
end

---@param stdout string
---@param pattern string captures the reference in one line
---@return pcsh.ImagesRemoved
local function removed_in(stdout, pattern)
  local removed = {}
  for line in stdout:gmatch("[^\n]+") do
    removed[#removed + 1] = line:match(pattern)
  end
  return { removed = removed }
end

---@param reference string
---@return pcsh.ImagesRemoved?
---@return pcsh.Failure?
function M.remove(reference)
  local stdout, refusal = nil, M.unusable(reference)
  if not refusal then
    local doing = text.format("remove %q", reference)
    stdout, refusal = cli.call(doing, { "image", "delete", "--", reference })
  end
  return stdout and removed_in(stdout, "%S+"), refusal
end

---The store is shared with the user's own work, where an image may have been built and exist
---nowhere else. So only those that have lost their tag go.
---@return pcsh.ImagesRemoved?
---@return pcsh.Failure?
function M.prune()
  local stdout, refusal = cli.call("prune images", { "image", "prune" })
  return stdout and removed_in(stdout, "^untagged (%S+)"), refusal
end

return M
