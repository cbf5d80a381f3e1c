-- Answers the broker about a connection, and starts the run's relay when the first is allowed.

local uv = require("luv")
local network = require("pcsh.policy.network")
local prompts = require("pcsh.policy.prompts")
local rules = require("pcsh.net.rules")

local M = {}

---@class pcsh.Sandbox
---@field has_relay? boolean
---@field out_of_reach? pcsh.Miss[] what failed or is slow, and has not worked since
---@field unreachable? string the most telling of those, in words

---@alias pcsh.Miss { target: string, why: string, is_slow: boolean }

---@param plan pcsh.Plan
---@return pcsh.Published
local function published_by(plan)
  return { ports = plan.published or {}, folder = plan.machine and plan.machine.folder }
end

---@param sandbox pcsh.Sandbox
function M.start_relay(sandbox)
  if sandbox.has_relay or sandbox.plan.unbrokered then
    return
  end
  sandbox.has_relay = true
  local net = require("pcsh.net.host")
  local link, problem = require("pcsh.net.helper").start({ "relay" }, {})
  if not link then
    sandbox.context.note("warning: this run has no network: cannot start its relay: " .. problem)
    return
  end
  local settings = { network = sandbox.policy.network, published = published_by(sandbox.plan) }
  net.send(link, "settings", require("cjson").encode(settings))
  net.send(net.channel_of(sandbox.job), "answer", "", link)
  uv.fs_close(link)
end

---@param sandbox pcsh.Sandbox
---@param number integer
---@param decision pcsh.Decision
local function settle(sandbox, number, decision)
  if sandbox.ended then
    return
  elseif decision.verdict == "allow" then
    M.start_relay(sandbox)
  else
    prompts.block(sandbox, { kind = "net", target = decision.target, rule = decision.rule })
  end
  sandbox.job:answer({}, number, decision.verdict == "allow" and "again" or "unchanged")
end

---@param sandbox pcsh.Sandbox
---@param number integer
---@param target pcsh.NetTarget
---@param program string
local function answer(sandbox, number, target, program)
  local function decide()
    return network.decide(sandbox.policy, target)
  end
  local decision = decide()
  local question =
    { kind = "net", target = decision.target, program = program, rule = decision.rule }
  if decision.verdict ~= "ask" or not prompts.may_ask(sandbox, question) then
    return settle(sandbox, number, decision)
  end
  require("pcsh.task").spawn(function()
    prompts.ask(sandbox, question, function()
      return decide().verdict == "allow"
    end)
    settle(sandbox, number, decide())
  end)
end

---@param sandbox pcsh.Sandbox
---@param target string
---@param miss? pcsh.Miss none if it has now been reached, or blocked
local function note_reach(sandbox, target, miss)
  local list = {}
  for _, entry in ipairs(sandbox.out_of_reach or {}) do
    list[#list + 1] = entry.target ~= target and entry or nil
  end
  list[#list + 1] = miss
  local blamed = list[1]
  for _, entry in ipairs(list) do
    blamed = blamed.is_slow and not entry.is_slow and entry or blamed
  end
  sandbox.out_of_reach = list
  sandbox.unreachable = blamed and ("could not reach %s: %s"):format(blamed.target, blamed.why)
end

---With the number 0 it is the relay's report: `detail` says what happened, and `more` why.
---@param sandbox pcsh.Sandbox
---@param number integer
---@param text string HOST:PORT
---@param detail string
---@param more string for a question, the caller's program
function M.give(sandbox, number, text, detail, more)
  if detail == "blocked" then
    prompts.block(sandbox, { kind = "net", target = text, rule = more })
    return note_reach(sandbox, text)
  elseif detail == "reached" then
    return note_reach(sandbox, text)
  elseif detail == "slow" or detail == "failed" then
    return note_reach(sandbox, text, { target = text, why = more, is_slow = detail == "slow" })
  end
  local target = rules.target(text)
  if not target or require("pcsh.net.listeners").is_vacant(target, published_by(sandbox.plan)) then
    return sandbox.job:answer({}, number, "unchanged")
  end
  answer(sandbox, number, target, more)
end

return M
