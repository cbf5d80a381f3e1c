local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@param project pcsh.Project
---@return table? result
---@return string|pcsh.Failure? summary
local function revoke(project)
  local record = require("pcsh.project").trust_record(project.root)
  local removed, problem, errno = require("luv").fs_unlink(record)
  if not removed and errno ~= "ENOENT" then
    return require("pcsh.failure")("host_error", "cannot take back the trust: %s", problem)
  end
  local summary = ("%s is not trusted."):format(require("pcsh.text").escape(project.root))
  return { project = project.root, files = {} }, summary
end

---@param project pcsh.Project
---@param names string[]
---@return string? root of another project, in which one of them lies
---@return string? name
local function other_project(project, names)
  local path = require("pcsh.path")
  for _, name in ipairs(names) do
    local real = require("pcsh.host").real_path(path.absolute(name, project.current))
    local is_folder = real and require("pcsh.host").file_kind(real) == "folder"
    local root = real
      and require("pcsh.project").marked_around(is_folder and real or path.split(real))
    if root and root ~= project.root then
      return root, name
    end
  end
end

---@param project pcsh.Project
---@param names string[]
---@return table? result
---@return string|pcsh.Failure? summary
local function revoke_named(project, names)
  local root, name = other_project(project, names)
  local named = name and require("pcsh.path").absolute(name, project.current)
  for _, file in ipairs(require("pcsh.config.trust").stored(project.root) or {}) do
    root = file.path ~= named and root or nil
  end
  if root then
    local message = "--revoke is for the whole of this project; for %s, run it there"
    return require("pcsh.failure")("bad_request", message, root)
  end
  return revoke(project)
end

---@param project pcsh.Project
---@param names string[]
---@return string[]? files absolute
---@return pcsh.Failure?
local function named_files(project, names)
  local host, path, named = require("pcsh.host"), require("pcsh.path"), {}
  for _, name in ipairs(names) do
    local file = path.absolute(name, project.current)
    local is_folder = host.file_kind(file .. "/.") == "folder"
    local folder = is_folder and host.real_path(file)
    if folder and folder ~= project.root and folder ~= project.current then
      local message = "%q is a folder; name files, or run `pcsh trust` in it"
      return require("pcsh.failure")("bad_request", message, name)
    end
    named[#named + 1] = not is_folder and file or nil
  end
  return named
end

---@param project pcsh.Project
---@param names string[]
---@return table? result
---@return string|pcsh.Failure? summary
local function accept_files(project, names)
  local accept, text = require("pcsh.config.accept"), require("pcsh.text")
  local named, unfit = named_files(project, names)
  if not named then
    return nil, unfit
  end
  local rows, listed = {}, {}
  local found, refusal = accept.gather(project.root, named)
  if not found then
    return nil, refusal
  elseif #found == 0 then
    local revoked, problem = revoke(project)
    if not revoked then
      return nil, problem
    end
    local summary = "%s has no pcsh.lua or .pi/sandbox.json, so there is nothing to trust."
    return { project = project.root, files = {} }, summary:format(text.escape(project.root))
  end
  refusal = select(2, accept.store(project.root, found))
  if refusal then
    return nil, refusal
  end
  for index, file in ipairs(found) do
    rows[index] = { text.escape(accept.shown(project.root, file.path)), file.status }
    listed[index] = { path = file.path, status = file.status }
  end
  local summary = ("Trusted in %s:\n%s"):format(text.escape(project.root), text.columns(rows, "  "))
  local displaced = accept.displaced(project.root, found)
  summary = displaced and summary .. "\n" .. text.escape(displaced) or summary
  local root, name = other_project(project, names)
  if root and ("/" .. name):find("/pcsh%.lua$") then
    summary = summary .. text.format("\nFor runs in %s, run `pcsh trust` there.", root)
  end
  return { project = project.root, files = listed }, summary
end

---@type pcsh.Command
return {
  help = "Accept this project's config files as they are now",
  details = "A project's pcsh.lua is code that runs on this computer, outside any sandbox.\n"
    .. "Read it first. Trust also covers .pi/sandbox.json and the modules that pcsh.lua\n"
    .. "requires, and ends when any of them changes. This command runs none of them.",
  arguments = {
    {
      name = "file",
      optional = true,
      repeatable = true,
      help = "a further file: a script that has modules, or a module that pcsh didn't find",
    },
  },
  flags = flags.join({ { name = "revoke", help = "take the trust back" } }, flags.JSON),
  run = function(args)
    local project = require("pcsh.config").project()
    if not project then
      local message = "this folder is not a project; run `pcsh trust` in one"
      return perform.refuse("trust", { code = "bad_request", message = message }, args.json)
    end
    local carry_out = args.revoke and revoke_named or accept_files
    local result, summary = carry_out(project, args.file)
    if not result then
      return perform.refuse("trust", summary --[[@as pcsh.Failure]], args.json)
    end
    return perform.report("trust", result, tostring(summary), args.json)
  end,
}
