-- Pi's `/container`: pcsh's own command line, with Pi's dialogs for its questions.

local dialogs = require("pcsh.agent.dialogs")
local failure = require("pcsh.failure")
local registry = require("pcsh.registry")

local M = {}

local NEED_STDIN = { shell = true, tool = true, mcp = true }

---@param bridge pcsh.Bridge
---@return string[]? words nothing if the user leaves
local function choose(bridge)
  local ui = {}
  function ui.pick(title, names, describe)
    local choices = {}
    for index, name in ipairs(names) do
      choices[index] =
        { value = name, label = describe and name .. " - " .. describe(name) or name }
    end
    return dialogs.select(bridge, title, choices)
  end
  function ui.ask(prompt, default)
    return dialogs.input(bridge, ("%s [%s]"):format(prompt, default), default)
  end
  return require("pcsh.cli.selector").choose(ui, require("pcsh.request").ACTIONS)
end

---@param status integer
---@param context pcsh.Context
---@return { status: integer }
local function conclude(status, context)
  if status ~= 0 and status ~= require("pcsh.cli.perform").FAILED then
    context.note("exit status " .. status)
  end
  return { status = status }
end

---@param call { line: string }
---@param context pcsh.Context
---@param bridge pcsh.Bridge
---@return { status: integer }?
---@return pcsh.Failure?
function M.container(call, context, bridge)
  local words, refusal = require("pcsh.agent.pi.words")(call.line)
  if not words then
    return nil, refusal
  end
  require("pcsh.cli.perform").lent = context
  require("pcsh.config").load()
  if #words == 0 then
    words = not bridge.can_ask and { "status" } or choose(bridge) or {}
  end
  local name = words[1]
  if not name then
    return { status = 0 }
  elseif not registry.commands:get(name) and not registry.aliases:get(name) then
    local lower = name:lower()
    words[1] = (registry.commands:get(lower) or registry.aliases:get(lower)) and lower or name
  end
  if NEED_STDIN[require("pcsh.cli.grammar").expand_aliases(words, registry.aliases)[1]] then
    return failure(
      "unsupported",
      "%s can't work inside Pi; run `pcsh %s` in a terminal",
      name,
      words[1]
    )
  end
  require("pcsh.api.session").before_exit = function(status)
    bridge:send({ result = conclude(status, context) })
  end
  return conclude(require("pcsh.cli.run_words")(words), context)
end

---What the last word of a line can become. A whole word gets nothing, so that Enter sends the line.
---@param call { line: string }
---@return { items: { value: string, label: string, description: string }[] }
function M.complete(call)
  require("pcsh.config").load()
  local before, current = call.line:match("^(.-)(%S*)$")
  local words, items = require("pcsh.agent.pi.words")(before) or {}, {}
  words[#words + 1] = current
  local is_first = #words == 1
  for word, help in require("pcsh.cli.complete")(words):gmatch("([^\t\n]+)\t([^\n]*)") do
    if word == current then
      return { items = {} }
    elseif not (is_first and NEED_STDIN[word]) then
      items[#items + 1] = { value = before .. word, label = word, description = help }
    end
  end
  return { items = current ~= "" and items or {} }
end

return M
