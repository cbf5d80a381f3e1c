-- The bridge's operations that MCP and Pi share: to describe the tool, and to call it.

local uv = require("luv")

local M = {}

local PROGRESS_MS, HEARTBEAT_MS, PROGRESS_BYTES = 100, 2000, 200

---Reports the command's latest line, and keeps reporting while it is silent, since clients give up
---on a call that they don't hear from.
---@param bridge pcsh.Bridge
---@return fun(chunk: string) on_output
local function report_progress(bridge)
  local timer, latest = assert(uv.new_timer()), "working"
  local function report()
    bridge:send({ progress = require("pcsh.text").escape(latest) })
  end
  timer:start(HEARTBEAT_MS, HEARTBEAT_MS, report)
  return function(chunk)
    local tail = chunk:sub(-PROGRESS_BYTES):gsub("^[\128-\191]+", "")
    latest = tail:match("([^\r\n]*[^%s])%s*$") or latest
    if timer:get_due_in() > PROGRESS_MS then
      timer:start(PROGRESS_MS, HEARTBEAT_MS, report)
    end
  end
end

---Config that is broken or not trusted adds none here. A call says what is wrong with it.
---@return string
local function tiers()
  require("pcsh.config").load()
  return require("pcsh.agent.schema").tier_sizes()
end

---@return { tiers: string, tool: table }
function M.describe()
  return { tiers = tiers(), tool = require("pcsh.agent.schema").tool() }
end

---@param call { arguments: table, progress?: boolean }
---@param context pcsh.Context
---@param bridge pcsh.Bridge
---@return { answer: pcsh.Answer, tiers: string }
function M.tool(call, context, bridge)
  context.progress = call.progress and report_progress(bridge) or nil
  context.io = { on_output = context.progress }
  local answer = require("pcsh.agent.tool").call(call.arguments, context)
  return { answer = answer, tiers = tiers() }
end

return M
