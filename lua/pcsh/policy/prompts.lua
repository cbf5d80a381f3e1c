-- Puts questions to the user: one at a time, and each only once in a run.

local grants = require("pcsh.policy.grants")
local task = require("pcsh.task")

local M = {}

M.VERBS = { read = "read", write = "write", net = "connect to" }

---@class pcsh.Question
---@field kind pcsh.Access
---@field target string
---@field program? string
---@field rule string
---@field is_hidden? boolean whether a yes to a write would show it too
---@field is_folder? boolean whether a yes opens all that is in it
---@field timeout_seconds? number how long to wait for the answer, if the user has said; 0 for ever
---@field is_settled? fun(): boolean whether another run has had a yes to it meanwhile
---@field wider? fun(): pcsh.Question? one to try first, whose yes would settle this one too
---@field is_interrupted? boolean set by whoever asks, if the answer was Ctrl-C
---@field withdraw? fun() set by whoever asks, and called if the command ends meanwhile

---@class pcsh.Blocked
---@field kind pcsh.Access|"socket"
---@field target string
---@field rule string
---@field asked? true whether the user had the question put to them
---@field unanswered? true whether the run ended while that was still open

---One run's side of its prompts.
---@class pcsh.Asker
---@field policy pcsh.Policy
---@field context pcsh.Context
---@field no_ask? boolean
---@field hold fun(held: boolean) stops the run's timeout, or starts it again
---@field blocked pcsh.Blocked[]
---@field refused table<string, true>
---@field written? string[] the paths that the user has said may be written
---@field waiting? integer
---@field asking? pcsh.Question
---@field interrupted? pcsh.Question the last that was answered by Ctrl-C
---@field ended? boolean
---@field failure? pcsh.Failure why pcsh ended the command

local MAX_BLOCKED = 100

---For the prompts of all runs.
local take_turn = task.new_queue()

---@param entry pcsh.Blocked|pcsh.Question
local function key_of(entry)
  return entry.kind .. " " .. entry.target
end

---Notes that something was blocked, once.
---@param asker pcsh.Asker
---@param entry pcsh.Blocked|pcsh.Question
function M.block(asker, entry)
  for _, old in ipairs(asker.blocked) do
    if old.kind == entry.kind and old.target == entry.target then
      return
    end
  end
  if #asker.blocked < MAX_BLOCKED then
    local noted = { kind = entry.kind, target = entry.target, rule = entry.rule }
    noted.unanswered = entry == asker.asking or nil
    noted.asked = asker.refused[key_of(entry)] or noted.unanswered
    table.insert(asker.blocked, noted)
  end
end

---@param asker pcsh.Asker
---@param question pcsh.Question
---@return boolean
function M.may_ask(asker, question)
  return asker.context.ask ~= nil
    and not (asker.no_ask or asker.ended or asker.refused[key_of(question)])
end

---A user whose command has just started a server would take `localhost` for that one.
---@param question pcsh.Question
---@return string
function M.whereabouts(question)
  local host = question.kind == "net" and question.target:match("^(.*):") or ""
  local is_local = host == "localhost" or host:find("^127%.[%d.]+$")
  return is_local and " outside the sandbox" or ""
end

---A yes can open more than it seems to: a folder's files, and for reading what may be written.
---@param question pcsh.Question|pcsh.Decision
---@param policy pcsh.Policy
function M.disclose(question, policy)
  local found = question.kind ~= "net" and require("pcsh.host").file_kind(question.target)
  question.is_folder = found == "folder" or not found and question.is_folder or nil
  if question.kind == "write" and found then
    local reading = require("pcsh.policy.files").decide(policy, "read", question.target)
    question.is_hidden = reading.verdict ~= "allow"
  end
  return question
end

---@param asker pcsh.Asker
---@param question pcsh.Question
---@return boolean allowed
local function put(asker, question)
  asker.asking, question.timeout_seconds = question, asker.policy.pi.prompt_timeout_seconds
  local scope = asker.context.ask(M.disclose(question, asker.policy))
  asker.asking, asker.interrupted = nil, question.is_interrupted and question or asker.interrupted
  if scope ~= "session" and scope ~= "project" and scope ~= "always" then
    return false
  end
  if question.kind == "write" then
    asker.written = require("pcsh.lists").join(asker.written or {}, { question.target })
  end
  ---@cast scope pcsh.Scope
  local _, refusal = grants.add(question.kind, question.target, scope, asker.policy)
  if refusal then
    asker.context.note(refusal.message .. "; it holds for this run alone")
  end
  return true
end

---Call it in a task. A yes is in the asker's policy when it returns.
---@param asker pcsh.Asker
---@param question pcsh.Question
---@param is_allowed fun(): boolean whether an earlier answer has settled it
---@return boolean allowed
function M.ask(asker, question, is_allowed)
  asker.waiting = (asker.waiting or 0) + 1
  asker.hold(true)
  local interrupted_before = asker.interrupted
  local _ <close> = take_turn()
  function question.is_settled()
    grants.adopt(question.kind, question.target, asker.policy)
    return is_allowed()
  end
  local allowed = question.is_settled()
  local is_due = not allowed
    and asker.interrupted == interrupted_before
    and M.may_ask(asker, question)
  local wider = is_due and question.wider and question.wider()
  if wider then
    wider.is_settled = question.is_settled
    asker.refused[key_of(wider)] = not put(asker, wider) or nil
    allowed = is_allowed()
  end
  -- Ctrl-C has most likely ended the processes whose questions were waiting.
  if asker.interrupted == interrupted_before then
    allowed = allowed or M.may_ask(asker, question) and (put(asker, question) or is_allowed())
    asker.refused[key_of(question)] = not allowed or nil
  end
  asker.waiting = asker.waiting - 1
  asker.hold(asker.waiting > 0)
  return allowed
end

return M
