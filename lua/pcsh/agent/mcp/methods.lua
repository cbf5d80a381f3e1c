-- What the MCP server does for each method.

local Peer = require("pcsh.agent.mcp.peer")
local as_result = require("pcsh.agent.mcp.result")
local calls = require("pcsh.agent.mcp.calls")
local tool = require("pcsh.agent.tool")

local VERSIONS = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07" }

---@class pcsh.McpSession
---@field peer pcsh.Peer
---@field can_ask? boolean whether the client shows forms
---@field from_file boolean whether the requests come from a file, which answers no form
---@field folder? string the project's, which may be made anew while the server runs
---@field tiers? string as they were last listed
---@field cancels table<pcsh.RpcId, fun()> for each request in flight

---@param session pcsh.McpSession
---@param params table
---@return table
local function initialize(session, params)
  local forms = Peer.is_object(params.capabilities) and params.capabilities.elicitation
  session.can_ask = type(forms) == "table" and (forms.form ~= nil or forms.url == nil)
  local version = VERSIONS[1]
  for _, known in ipairs(VERSIONS) do
    version = known == params.protocolVersion and known or version
  end
  return {
    protocolVersion = version,
    capabilities = { tools = { listChanged = true } },
    serverInfo = { name = "pcsh", version = require("pcsh.version") },
  }
end

---Has a bridge carry out a request, and passes on its questions and progress.
---@param session pcsh.McpSession
---@param id pcsh.RpcId
---@param request table
---@param token? pcsh.RpcId for progress
---@param shape fun(result: table): table
local function delegate(session, id, request, token, shape)
  local peer, reports, withdraw = session.peer, 0, function() end
  if session.cancels[id] then
    return peer:fail(id, Peer.REQUEST, "a request with this id is still running")
  end
  local action = request.arguments and request.arguments.action
  local call = { request = request, is_urgent = action ~= "run" and action ~= "create" }
  -- JSON would change a path that is not UTF-8.
  request.folder_bytes = session.folder and { session.folder:byte(1, -1) }
  function call.on_event(event)
    if event.question then
      withdraw = require("pcsh.agent.mcp.elicit")(peer, event.question, function(answer)
        calls.reply(call, answer)
      end)
    elseif event.withdraw then
      withdraw()
    elseif event.progress then
      reports = reports + 1
      local report = { progressToken = token, progress = reports, message = event.progress }
      peer:notify("notifications/progress", report)
    end
  end
  function call.on_end(result, refusal)
    session.cancels[id] = nil
    withdraw()
    if result then
      peer:answer(id, shape(result))
    elseif request.arguments and refusal.code == "bad_workdir" then
      -- A client may keep a protocol's error from the model, which can mend this one.
      peer:answer(id, as_result(require("pcsh.answer").of_failure(action, refusal)))
    else
      peer:fail(id, Peer.INTERNAL, "%s", refusal.message)
    end
  end
  session.cancels[id] = function()
    session.cancels[id] = nil
    calls.cancel(call)
    withdraw()
  end
  calls.start(call)
end

---@param session pcsh.McpSession
---@param id pcsh.RpcId
local function list_tools(session, id)
  delegate(session, id, { operation = "describe" }, nil, function(result)
    session.tiers = result.tiers
    return { tools = { result.tool } }
  end)
end

---@param session pcsh.McpSession
---@param id pcsh.RpcId
---@param params table
local function call_tool(session, id, params)
  local peer, arguments = session.peer, params.arguments == nil and {} or params.arguments
  if params.name ~= tool.NAME then
    return peer:fail(id, Peer.PARAMS, "unknown tool %q; there is only %s", params.name, tool.NAME)
  elseif not Peer.is_object(arguments) then
    return peer:fail(id, Peer.PARAMS, "arguments must be an object")
  end
  local token = Peer.is_object(params._meta) and params._meta.progressToken or nil
  local request = {
    operation = "tool",
    arguments = arguments,
    can_ask = session.can_ask and not session.from_file,
    progress = Peer.is_id(token),
  }
  delegate(session, id, request, token, function(result)
    if session.tiers and session.tiers ~= result.tiers then
      session.tiers = nil
      peer:notify("notifications/tools/list_changed")
    end
    return as_result(result.answer)
  end)
end

---@param session pcsh.McpSession
---@return pcsh.RpcMethods
return function(session)
  return {
    requests = {
      initialize = function(id, params)
        session.peer:answer(id, initialize(session, params))
      end,
      ping = function(id)
        session.peer:answer(id, {})
      end,
      ["tools/list"] = function(id)
        list_tools(session, id)
      end,
      ["tools/call"] = function(id, params)
        call_tool(session, id, params)
      end,
    },
    notifications = {
      ["notifications/cancelled"] = function(params)
        local cancel = session.cancels[params.requestId]
        if cancel then
          cancel()
        end
      end,
    },
  }
end
