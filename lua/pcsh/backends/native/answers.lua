-- Answers the broker. Each question is about one call, which waits.

local uv = require("luv")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@class pcsh.TrappedCall
---@field number integer
---@field use "read"|"write"|"mkdir"|"name"|"socket" see src/broker/guard.c
---@field target string as the sandbox sees it
---@field entry? pcsh.EntryKind
---@field program string
---@field mode integer

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@return pcsh.Decision
local function decide(sandbox, call)
  local kind = call.use == "read" and "read" or "write"
  return require("pcsh.policy.files").decide(
    sandbox.policy,
    kind,
    call.target,
    { entry = call.entry }
  )
end

---What a yes would open: the path itself, or its folder where a name is to come or go.
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
---@return string
local function wanted_path(call, decision)
  return call.use == "name" and not decision.matched and path.split(decision.target)
    or decision.target
end

---Whether the user could do it on the host, and the path could be added to a sandbox that runs.
---@param decision pcsh.Decision
---@param wanted string
local function is_grantable(decision, wanted)
  return decision.matched
    or require("pcsh.policy.files").is_possible(decision.kind, wanted)
      and not path.within(select(2, places.home()), wanted)
      and wanted ~= "/tmp"
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function refuse(sandbox, call, decision)
  local target = decision.verdict == "ask" and wanted_path(call, decision) or decision.target
  require("pcsh.policy.prompts").block(
    sandbox,
    { kind = decision.kind, target = target, rule = decision.rule }
  )
  local _, cover = require("pcsh.policy.view").share_around(sandbox.view, call.target)
  local is_missing = decision.kind == "read" and cover ~= call.target
  sandbox.job:answer({}, call.number, is_missing and "ENOENT" or "EACCES")
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function admit(sandbox, call, decision)
  local steps, verdict = require("pcsh.backends.native.widen")(sandbox, call, decision)
  sandbox.job:answer(steps, call.number, verdict)
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
local function ask(sandbox, call, decision)
  local prompts = require("pcsh.policy.prompts")
  local wanted = wanted_path(call, decision)
  local question =
    { kind = decision.kind, target = wanted, program = call.program, rule = decision.rule }
  if not prompts.may_ask(sandbox, question) or not is_grantable(decision, wanted) then
    return refuse(sandbox, call, decision)
  end
  require("pcsh.task").spawn(function()
    prompts.ask(sandbox, question, function()
      return decide(sandbox, call).verdict == "allow"
    end)
    local now = decide(sandbox, call)
    return (now.verdict == "allow" and admit or refuse)(sandbox, call, now)
  end)
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
local function answer_file(sandbox, call)
  local decision = decide(sandbox, call)
  if decision.verdict == "allow" and decision.place == "host" then
    return admit(sandbox, call, decision)
  elseif decision.verdict == "deny" then
    return refuse(sandbox, call, decision)
  elseif decision.matched then
    return ask(sandbox, call, decision)
  end
  local files = require("pcsh.policy.files")
  local quietness = files.quietness(sandbox.policy, call.target)
  local is_meant = decision.verdict == "ask"
    and quietness ~= "cache"
    and host.file_kind((path.split(decision.target)))
  -- Version managers keep notes in their own folders, and do without.
  local in_toolchain = decision.kind == "write"
    and files.decide(sandbox.policy, "read", decision.target).pattern == "toolchains on PATH"
  if not is_meant then
    sandbox.job:answer({}, call.number, "unchanged")
  elseif quietness or in_toolchain then
    refuse(sandbox, call, decision)
  else
    ask(sandbox, call, decision)
  end
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
local function answer_socket(sandbox, call)
  local info = not path.within_any(call.target, require("pcsh.policy.quiet").SOCKETS)
    and uv.fs_stat(call.target)
  if info and info.type == "socket" then
    local entry = { kind = "socket", target = call.target, rule = "outside allow_sockets" }
    require("pcsh.policy.prompts").block(sandbox, entry)
  end
  sandbox.job:answer({}, call.number, "unchanged")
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
    use = use,
    target = target,
    program = program,
    mode = tonumber(mode) --[[@as integer]],
  }
  call.entry = detail ~= "" and detail --[[@as pcsh.EntryKind]] or nil
  if use == "socket" then
    answer_socket(sandbox, call)
  elseif use == "read" and not uv.fs_access(target, "R") then
    -- Nearly every question is this: the host doesn't have the file either.
    sandbox.job:answer({}, number, "unchanged")
  else
    answer_file(sandbox, call)
  end
end

return M
