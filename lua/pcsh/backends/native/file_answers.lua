-- What becomes of a call on a file that the broker can't settle by itself.

local defaults = require("pcsh.policy.defaults")
local file_policy = require("pcsh.policy.files")
local host = require("pcsh.host")
local path = require("pcsh.path")
local placement = require("pcsh.policy.placement")
local places = require("pcsh.places")
local prompts = require("pcsh.policy.prompts")
local quiet = require("pcsh.policy.quiet")
local views = require("pcsh.policy.view")
local wanted_path = require("pcsh.backends.native.wanted_path")

local NEEDS_FILE = { read = true, change = true, remove = true }

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@return pcsh.Decision
local function decide(sandbox, call)
  local kind, entry = call.use == "read" and "read" or "write", call.entry
  -- The broker can't tell what a hidden name is, and such a call never follows a link.
  if wanted_path.NEEDS_FOLDER[call.use] and host.file_kind(call.target) == "link" then
    entry = "link"
  end
  return file_policy.decide(
    sandbox.policy,
    kind,
    call.target,
    { entry = entry, strict = call.strict }
  )
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function refuse_silently(sandbox, call, decision)
  local verdict = "EACCES"
  local _, cover = views.share_around(sandbox.view, call.target)
  if decision.kind == "read" and cover ~= call.target then
    -- A folder on the way to what is shown can still be listed.
    verdict = host.file_kind(call.target) == "folder" and "unchanged" or "ENOENT"
  end
  sandbox.job:answer({}, call.number, verdict)
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function refuse(sandbox, call, decision)
  local is_asked = decision.verdict == "ask"
  local target = is_asked and wanted_path.of(sandbox, call, decision)
    or decision.link
    or decision.target
  prompts.block(sandbox, { kind = decision.kind, target = target, rule = decision.rule })
  refuse_silently(sandbox, call, decision)
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function admit(sandbox, call, decision)
  local steps, verdict = require("pcsh.backends.native.widen")(sandbox, call, decision)
  sandbox.job:answer(steps, call.number, verdict)
end

---@param sandbox pcsh.Sandbox
---@param question pcsh.Question
---@param decision pcsh.Decision
---@return pcsh.Question? question to try first
local function wider_question(sandbox, question, decision)
  local is_plain_write = decision.kind == "write" and not decision.matched
  local folder = is_plain_write and wanted_path.wider(sandbox, question.target)
  local at_folder = folder and file_policy.decide(sandbox.policy, "write", folder .. "/name")
  if folder and at_folder and at_folder.rule == decision.rule then
    local wider =
      { kind = "write", target = folder, program = question.program, rule = decision.rule }
    return file_policy.is_grantable(sandbox.policy, decision, folder) and wider or nil
  end
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function ask(sandbox, call, decision)
  local wanted = wanted_path.of(sandbox, call, decision)
  local question =
    { kind = decision.kind, target = wanted, program = call.program, rule = decision.rule }
  question.is_folder = call.use == "mkdir" or call.entry == "folder"
  if
    not prompts.may_ask(sandbox, question)
    or not file_policy.is_grantable(sandbox.policy, decision, wanted)
  then
    return refuse(sandbox, call, decision)
  end
  function question.wider()
    return wider_question(sandbox, question, decision)
  end
  require("pcsh.task").spawn(function()
    prompts.ask(sandbox, question, function()
      return decide(sandbox, call).verdict == "allow"
    end)
    if not sandbox.ended then
      local now = decide(sandbox, call)
      -- A yes for the folder can bring up a question about the file.
      local is_further = now.verdict == "ask" and now.matched and not decision.matched
      local carry_out = now.verdict == "allow" and admit or is_further and ask or refuse
      carry_out(sandbox, call, now)
    end
  end)
end

---Whether the call is about the host's file, and would have got anywhere on the host. Bundlers and
---the like list every folder above the project, and make do with what they see.
---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
---@return boolean
local function is_meant_for_host(sandbox, call, decision)
  local project, target = sandbox.policy.project, decision.target
  local leads_to_project = project and path.within(project.root, target)
  local leads_to_home = path.within(places.real_home(), target)
  if decision.kind == "read" and (leads_to_project or leads_to_home) then
    return false
  end
  return host.file_kind(NEEDS_FILE[call.use] and target or (path.split(target))) ~= nil
end

---Without the mark of a work tree, `mkdir -p` would have made the folders above as the sandbox's.
---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@return boolean
local function is_folder_beside_mark(sandbox, call)
  local work_trees = require("pcsh.backends.native.work_trees")
  return call.use == "mkdir" and work_trees.leads_only_to_marks(sandbox, (path.split(call.target)))
end

---A tool makes its hidden folder afresh, and many try the last name first and go up at ENOENT.
---~/.config and the like may be there only as the mount points of other runs.
---@param share? pcsh.Share
---@param call pcsh.TrappedCall
---@param project? pcsh.Project
---@return boolean
local function is_tools_folder(share, call, project)
  if call.use ~= "mkdir" or not share or share.mode ~= "own" then
    return false
  end
  local name, rest = path.relative(call.target, share.path):match("^([^/]*)/?(.*)")
  local is_usual = not rest:find("/") or rest:find("^share/[^/]*$")
  if project and not is_usual and path.within(project.root, (path.split(call.target))) then
    return false
  end
  return require("pcsh.lists").has(defaults.layered, name)
    or call.afresh == true and placement.is_tools_name(name)
end

---Version managers keep notes in their own folders, and do without.
---@param sandbox pcsh.Sandbox
---@param decision pcsh.Decision
---@return boolean
local function is_toolchains_note(sandbox, decision)
  return decision.kind == "write"
    and file_policy.decide(sandbox.policy, "read", decision.target).pattern == defaults.TOOLCHAINS
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall a write
---@param decision pcsh.Decision
---@return boolean
local function host_would_take(sandbox, call, decision)
  local wanted = wanted_path.of(sandbox, call, decision)
  local is_owners = call.use == "change" and select(2, host.file_kind(wanted)) == host.uid
  return is_owners or file_policy.is_possible("write", wanted)
end

---git opens such a file only if it seems to be there, as where a machine keeps the mount point of
---another run. It can do with that empty file, and not with an error.
---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@return boolean
local function is_gits_own_look(sandbox, call)
  local is_git = call.use == "read" and call.program:find("/git[^/]*$")
  for _, named in ipairs(is_git and sandbox.view.named_by_git or {}) do
    if host.real_path(named) == call.target then
      return true
    end
  end
  return false
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
return function(sandbox, call)
  local share = views.share_around(sandbox.view, call.target)
  local is_alone = share and share.path == call.target and share.mode == "rw"
  if call.use == "remove" and is_alone and decide(sandbox, call).verdict ~= "deny" then
    -- A file that is shared by itself can be removed only with its folder shared.
    call.target = path.split(call.target)
    call.use, call.entry, call.strict = "change", "folder", true
  end
  local decision = decide(sandbox, call)
  if require("pcsh.policy.decisions").reaches_host(decision) then
    return admit(sandbox, call, decision)
  elseif decision.verdict == "deny" then
    return refuse(sandbox, call, decision)
  elseif decision.matched then
    return ask(sandbox, call, decision)
  end
  local quietness = quiet.kind_of(sandbox.policy, call.target)
  if quietness == "cache" and select(2, views.share_around(sandbox.view, call.target)) then
    -- A rule hides it by name, and the sandbox has no cache of its own there.
    quietness = "quiet"
  end
  local is_read_only = share and share.mode == "ro" and decision.kind == "write"
  if quietness == "cache" and is_read_only and not quiet.is_litter(call.target) then
    -- The tool may do without, so it gets the kernel's answer and no prompt.
    local target = wanted_path.of(sandbox, call, decision)
    prompts.block(sandbox, { kind = "write", target = target, rule = decision.rule })
  end
  local is_own = decision.verdict == "allow"
    or quietness == "cache"
    or is_gits_own_look(sandbox, call)
    or is_tools_folder(share, call, sandbox.policy.project)
    or is_folder_beside_mark(sandbox, call)
  if is_own or not is_meant_for_host(sandbox, call, decision) then
    sandbox.job:answer({}, call.number, "unchanged")
  elseif quietness and sandbox.plan.shell then
    -- A shell's last status has nothing to do with the files that it looked for.
    refuse_silently(sandbox, call, decision)
  elseif quietness then
    refuse(sandbox, call, decision)
  elseif is_toolchains_note(sandbox, decision) then
    -- One that the host refuses too is not why a run failed.
    local turn_down = host_would_take(sandbox, call, decision) and refuse or refuse_silently
    turn_down(sandbox, call, decision)
  else
    ask(sandbox, call, decision)
  end
end
