-- The relay: one run's way out. It gets each connection that the broker has let through, dials the
-- real host, and pairs the two. When pcsh has gone, it also answers the broker, and asks nobody.

local uv = require("luv")
local addresses = require("pcsh.net.addresses")
local dial = require("pcsh.net.dial")
local helper = require("pcsh.net.helper")
local lookup = require("pcsh.net.lookup")
local net = require("pcsh.net.host")
local proxies = require("pcsh.net.proxies")
local rules = require("pcsh.net.rules")
local task = require("pcsh.task")
local verdicts = require("pcsh.net.verdicts")

local LINK = helper.FIRST
local MAX_REPORTS, MAX_PLANS, PLAN_MS = 100, 1000, 1000

---Most clients give up long before a dial does, and the run's end must still name the cause.
local SLOW_MS = 2000

---@type pcsh.CompiledRules, table?, pcsh.Published
local compiled, parent_proxy, published

---What pcsh was last told of each target.
---@type table<string, string>
local reported, report_count = {}, 0

---For pcsh, by way of the supervisor. Sent before the reset, it is there when the command ends.
---@param target string
---@param what "blocked"|"slow"|"failed"|"reached" the last takes a failure back
---@param why string
local function report(target, what, why)
  local last = reported[target] or "reached"
  local is_new = not reported[target]
  local is_open = last == "reached" or last == "slow"
  -- Failures must not crowd out a refusal.
  local limit = what == "blocked" and 2 * MAX_REPORTS or MAX_REPORTS
  local is_news = is_open and what ~= last and (not is_new or report_count < limit)
  if is_news or last == "failed" and (what == "reached" or what == "blocked") then
    reported[target], report_count = what, report_count + (is_new and 1 or 0)
    net.send(LINK, "question", table.concat({ "net", target, what, why, "" }, "\0"))
  end
end

---How to reach a target: by one of `addresses`, through `proxy`, or not at all.
---@class pcsh.DialPlan
---@field target pcsh.NetTarget
---@field addresses? pcsh.Address[]
---@field proxy? pcsh.Proxy
---@field blocked? string the rule
---@field problem? string
---@field until_ms? integer

---@param target pcsh.NetTarget
---@param public_only? boolean
---@param proxy? pcsh.Proxy
---@param problem? string why the proxy that is set can't be used
---@return pcsh.DialPlan
local function plan_for_name(target, public_only, proxy, problem)
  local is_direct, usable, loopback, blocked = not (proxy or problem), {}, {}, nil
  local found, why_none = lookup.name(assert(target.name), is_direct and dial.TIMEOUT_MS or nil)
  for _, address in ipairs(found) do
    local rule = verdicts.against_address(compiled, target, address, public_only, lookup.own())
    usable[#usable + 1], blocked = not rule and address or nil, blocked or rule
    if not (rule or is_direct) and addresses.kind(address) == "loopback" then
      loopback[#loopback + 1] = address
    end
  end
  -- A proxy looks the name up for itself, and might pick one that is blocked, or its own loopback.
  local direct = is_direct and usable or loopback
  if direct[1] then
    return { target = target, addresses = direct }
  elseif blocked then
    return { target = target, blocked = blocked }
  end
  return { target = target, proxy = proxy, problem = is_direct and why_none or problem }
end

---@param text string
---@return pcsh.DialPlan
local function plan_for(text)
  local target = assert(rules.target(text))
  local verdict = verdicts.of_target(compiled, target, lookup.own)
  if verdict.verdict == "ask" then
    -- The broker has let it through, so the user has said yes since the rules were handed over.
    verdicts.add_rule(compiled, "allowed_domains", rules.describe(target))
  end
  local address = target.address or compiled.hosts[target.name]
  if verdict.verdict == "deny" then
    return { target = target, blocked = verdict.rule }
  elseif address and (target.name or addresses.kind(address) == "loopback") then
    return { target = target, addresses = { address } }
  end
  local proxy, problem = proxies.choose(target, parent_proxy, os.getenv)
  if address then
    return { target = target, addresses = { address }, proxy = proxy, problem = problem }
  end
  return plan_for_name(target, verdict.public_only, proxy, problem)
end

---@type table<string, pcsh.DialPlan>
local plans, plan_count = {}, 0

---@param text string HOST:PORT
---@return integer? socket
local function reach(text)
  local slow = assert(uv.new_timer())
  slow:start(SLOW_MS, 0, function()
    report(rules.describe(assert(rules.target(text))), "slow", "no answer yet")
  end)
  local plan = plans[text]
  if not plan or plan.until_ms < uv.now() then
    plan = plan_for(text)
    plans, plan_count = plan_count < MAX_PLANS and plans or {}, plan_count % MAX_PLANS + 1
    plans[text], plan.until_ms = plan, uv.now() + PLAN_MS
  end
  local socket, problem = nil, plan.blocked or plan.problem
  if not problem and plan.proxy then
    socket, problem = require("pcsh.net.tunnel").open(plan.proxy, text)
  elseif not problem then
    socket, problem = dial.first(assert(plan.addresses), assert(plan.target.port))
  end
  slow:close()
  if problem then
    report(rules.describe(plan.target), plan.blocked and "blocked" or "failed", problem)
  elseif report_count > 0 then
    report(rules.describe(plan.target), "reached", "")
  end
  return socket
end

---@param text string
---@return boolean
local function allows(text)
  local target = rules.target(text)
  return target ~= nil
    and verdicts.of_target(compiled, target, lookup.own).verdict == "allow"
    and not require("pcsh.net.listeners").is_vacant(target, published)
end

---@param kind pcsh.LinkKind
---@param payload string
---@param number integer
---@param connection? integer
local function take(kind, payload, number, connection)
  if kind == "settings" then
    local settings = require("cjson").decode(payload)
    compiled, parent_proxy = verdicts.compile(settings.network), settings.network.parent_proxy
    published = settings.published
  elseif kind == "question" then
    net.answer(LINK, number, allows(payload:match("^net\0([^\0]*)")))
  elseif kind == "dial" and connection then
    dial.join(connection, function()
      return reach(payload)
    end)
  end
end

return function()
  uv.os_setenv("UV_THREADPOOL_SIZE", tostring(lookup.THREADS))
  task.await(function(wake)
    helper.serve(LINK, take, wake)
  end)
end
