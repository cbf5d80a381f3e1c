local failure = require("pcsh.failure")
local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")
local text = require("pcsh.text")
local units = require("pcsh.units")

local SHORT_DIGEST = 12

---@param entries pcsh.ImageEntry[]
---@return string
local function describe_list(entries)
  local rows = { { "IMAGE", "DIGEST", "SIZE", "MACHINES" } }
  for _, entry in ipairs(entries) do
    rows[#rows + 1] = {
      text.escape(entry.reference or "(no name)") .. (entry.one_id and " (one id)" or ""),
      entry.digest:gsub("^%w+:", ""):sub(1, SHORT_DIGEST),
      entry.size and units.format_size(entry.size) or "-",
      table.concat(entry.machines or {}, ", "),
    }
  end
  return entries[1] and text.columns(rows) or "No images. Get one with `pcsh image pull REF`."
end

---@param result? pcsh.ImagesRemoved
---@param refusal? pcsh.Failure
---@return table? result
---@return string|pcsh.Failure?
local function after_removal(result, refusal)
  if not result then
    return nil, refusal
  end
  local lines = {}
  for index, name in ipairs(result.removed) do
    lines[index] = text.format("Removed image %q.", name)
  end
  lines[#lines + 1] = (result.leftovers or 0) > 0 and "Removed what earlier commands had left."
    or nil
  lines[#lines + 1] = (result.freed or 0) > 0
      and ("Freed %s."):format(units.format_size(result.freed))
    or nil
  return result, lines[1] and table.concat(lines, "\n") or "Nothing to remove."
end

---`run` gives a result and its description, or nothing and a failure.
---@class (private) pcsh.ImageVerb
---@field takes_ref? true
---@field run fun(images: pcsh.Images, args: pcsh.Args, context: pcsh.Context): table?, any

---@type table<string, pcsh.ImageVerb>
local VERBS = {
  pull = {
    takes_ref = true,
    run = function(images, args, context)
      local entry, refusal = images.pull(args.ref, context, args.timeout_ms)
      return entry,
        entry and text.format("Pulled %q (%s).", entry.reference, entry.digest) or refusal
    end,
  },
  list = {
    run = function(images)
      local entries, refusal = images.list()
      return entries and { images = entries }, entries and describe_list(entries) or refusal
    end,
  },
  remove = {
    takes_ref = true,
    run = function(images, args)
      return after_removal(images.remove(args.ref))
    end,
  },
  prune = {
    run = function(images)
      return after_removal(images.prune())
    end,
  },
}
local VERB_NAMES = { "pull", "list", "remove", "prune" }
local ALIASES = { ls = "list", rm = "remove", delete = "remove" }

---@param name string
---@param args pcsh.Args
---@param context pcsh.Context
---@return table? result
---@return any description or a failure
local function carry_out(name, args, context)
  local verb = VERBS[name]
  args.timeout_ms = args.timeout and units.parse_duration(args.timeout)
  if not verb then
    local hint = name == "load" and "use `pcsh image pull docker-archive:FILE`"
      or require("pcsh.suggest").hint(name, VERB_NAMES)
    return failure("bad_request", "`pcsh image` has no %q; %s", name, hint)
  elseif verb.takes_ref and not (args.ref or ""):find("^[^-%c][^%c]*$") then
    return failure("bad_request", '`pcsh image %s` needs REF, such as "alpine:latest"', name)
  elseif args.ref and not verb.takes_ref then
    return failure("bad_request", "`pcsh image %s` takes no REF, but got %q", name, args.ref)
  elseif args.timeout and not args.timeout_ms then
    local message = "--timeout must be a duration, such as 500ms, 90s or 5m, not %q"
    return failure("bad_request", message, args.timeout)
  end
  local backend, refusal = require("pcsh.backends").find(args.backend)
  if not backend then
    return nil, refusal
  elseif not backend.images then
    return failure("unsupported", "this back end keeps no images; choose another with --backend")
  end
  return verb.run(backend.images, args, context)
end

---@param words string[]
---@return string[]
local function stored_references(words)
  for _, word in ipairs(words) do
    local verb = VERBS[ALIASES[word] or word]
    if verb and not verb.takes_ref then
      return {}
    end
  end
  local names = {}
  for _, entry in ipairs(require("pcsh.image.inventory").list() or {}) do
    names[#names + 1] = entry.reference
  end
  return names
end

---@type pcsh.Command
return {
  help = "Pull, list, remove or prune images",
  details = "`prune` removes every image that no machine and no running command uses.",
  -- stylua: ignore
  arguments = {
    { name = "verb", help = "pull, list, remove or prune", choices = VERB_NAMES },
    { name = "ref", optional = true, help = "such as alpine:latest",
      choices_after = stored_references },
  },
  flags = flags.join({
    { name = "backend", value = "NAME", help = "whose images", choices = flags.backend_names },
    { name = "timeout", value = "TIME", help = "how long a pull may stall; 0 for no limit" },
  }, flags.JSON),
  run = function(args)
    local name, context, notes = ALIASES[args.verb] or args.verb, perform.context(), {}
    if args.json then
      context.note = function(message)
        notes[#notes + 1] = message
      end
    end
    local result, said = carry_out(name, args, context)
    if not result then
      return perform.refuse("image " .. name, said, args.json, notes)
    end
    return perform.report("image " .. name, result, said, args.json, notes)
  end,
}
