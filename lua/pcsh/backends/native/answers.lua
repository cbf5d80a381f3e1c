-- Answers the broker. Each question is about one call, which waits.

local uv = require("luv")
local path = require("pcsh.path")
local signals = require("pcsh.exec.signals")

local M = {}

local PLAIN_USES = { mkdir_afresh = "mkdir", add_file = "add" }

---src/broker/guard.c tells these apart.
---@alias pcsh.FileUse "read"|"change"|"create"|"mkdir"|"add"|"remove"

---@class pcsh.TrappedCall
---@field number integer
---@field use pcsh.FileUse|"shadow"|"shadow_file"|"socket"|"blind"
---@field target string as the sandbox sees it
---@field entry? pcsh.EntryKind
---@field program string
---@field mode integer
---@field afresh? boolean whether a mkdir would only find that the sandbox lacks its parent
---@field takes_new_file? boolean whether an "add" can go on with an empty file at its target
---@field strict? boolean whether the sandbox's own home can't stand in for the host's

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
local function answer_socket(sandbox, call)
  local is_routine = path.within_any(call.target, require("pcsh.policy.quiet").SOCKETS)
  local info = not is_routine and uv.fs_stat(call.target)
  if info and info.type == "socket" then
    local entry = { kind = "socket", target = call.target, rule = "outside allow_sockets" }
    require("pcsh.policy.prompts").block(sandbox, entry)
  end
  sandbox.job:answer({}, call.number, "unchanged")
end

---Not in /tmp, where anybody can make one.
---@param sandbox pcsh.Sandbox
---@param target string
---@return boolean
local function is_granted_link(sandbox, target)
  local is_in_home = path.split(target) == require("pcsh.places").real_home()
  if not is_in_home or require("pcsh.host").file_kind(target) ~= "link" then
    return false
  end
  local decision = require("pcsh.policy.files").decide(sandbox.policy, "write", target)
  return require("pcsh.policy.decisions").opens_link(decision)
end

---`mkdir -p ~/notes/new` first makes ~/notes. Were that the sandbox's own, all that followed would
---miss the host's without a word. So it stands in for the host's, and writes in it are asked for.
---`mv file ~/notes` must find a folder too, and a write to a granted link must find the link.
---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
local function answer_shadow(sandbox, call)
  local is_mkdir = call.use == "shadow"
  if require("pcsh.policy.placement").is_users_folder(call.target) then
    local mode = require("pcsh.backends.native.layout").PLACEHOLDER_MODE
    local steps = { { "root" }, { "folder", call.target, mode } }
    sandbox.job:answer(steps, call.number, is_mkdir and "done" or "again")
    sandbox.just_made = is_mkdir and call or nil
  elseif not is_mkdir and is_granted_link(sandbox, call.target) then
    call.use = "change"
    require("pcsh.backends.native.file_answers")(sandbox, call)
  else
    sandbox.job:answer({}, call.number, "unchanged")
  end
end

local BLIND = "cannot enforce the policy: this host doesn't let pcsh read the memory of %q. Set"
  .. " kernel.yama.ptrace_scope to 2 or less (3 lasts until a restart), let an outer container"
  .. " use process_vm_readv, or make the program readable"

---Without a call's arguments, no write in the project and no connection could work.
---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
local function give_up(sandbox, call)
  sandbox.failure = require("pcsh.failure").new("no_ptrace", BLIND, call.program)
  sandbox.job:cancel(signals.KILL)
end

---@param sandbox pcsh.Sandbox
---@param number integer
---@param use string
---@param target string
---@param detail string
---@param program string
---@param mode string
function M.give(sandbox, number, use, target, detail, program, mode)
  ---@type pcsh.TrappedCall
  local call = {
    number = number,
    use = PLAIN_USES[use] or use,
    afresh = use == "mkdir_afresh",
    takes_new_file = use == "add_file",
    target = target,
    entry = detail ~= "" and detail --[[@as pcsh.EntryKind]] or nil,
    program = program,
    mode = tonumber(mode) --[[@as integer]],
  }
  local made = sandbox.just_made
  if use == "blind" then
    give_up(sandbox, call)
  elseif use == "shadow" or use == "shadow_file" then
    answer_shadow(sandbox, call)
  elseif use == "socket" then
    answer_socket(sandbox, call)
  elseif use == "read" and made and made.target == target and made.program == program then
    -- `mkdir -p` opens each folder that it has made, only to go on from there.
    sandbox.just_made = nil
    sandbox.job:answer({}, number, "unchanged")
  elseif use == "read" and not uv.fs_access(target, "R") then
    -- Nearly every question is this: the host doesn't have the file either.
    sandbox.job:answer({}, number, "unchanged")
  else
    require("pcsh.backends.native.file_answers")(sandbox, call)
  end
end

return M
