-- Carries out a request for the command line, and prints what came of it.

local console = require("pcsh.console")

local M = { FAILED = 125 }

---Set by a surface that runs command lines and has dialogs of its own.
---@type { confirm?: function, ask?: function }?
M.lent = nil

---A sandbox hides pcsh's own files, so these come before any try at a namespace.
local MISLEADING_INSIDE = { host_error = true, untrusted = true }

local SPELLINGS = {
  name = "NAME",
  machine = "NAME",
  image = "IMAGE",
  command = "the command after --",
  tier = "--size",
}

---@param field string
---@return string
local function spell(field)
  return SPELLINGS[field] or ("--" .. field:gsub("_", "-"))
end

---@param question table
local function ask(question)
  return require("pcsh.cli.prompt").ask(question)
end

local function confirm(...)
  return require("pcsh.cli.confirm")(...)
end

---@param chunk string
local function progress(chunk)
  io.stderr:write(chunk)
end

---@return pcsh.Context
function M.context()
  local typing, watching, lent = console.is_terminal(0), console.is_terminal(2), M.lent or {}
  return {
    note = console.say,
    progress = progress,
    spell = spell,
    confirm = lent.confirm or typing and confirm or nil,
    ask = lent.ask or (typing or watching) and ask or nil,
    attended = typing or watching,
  }
end

---@param action? string
---@param refusal pcsh.Failure
---@param as_json? boolean
---@param notes? string[] for the JSON
---@return integer status
function M.refuse(action, refusal, as_json, notes)
  if os.getenv("PCSH_SANDBOX") and MISLEADING_INSIDE[refusal.code] then
    refusal.message = "this is inside a sandbox, and sandboxes don't nest; run pcsh on the host ("
      .. refusal.message
      .. ")"
  end
  if as_json then
    local answers = require("pcsh.answer")
    local answer = answers.with_notes(answers.of_failure(action, refusal), notes)
    print(require("pcsh.json").encode(answer))
  else
    console.say(refusal.message)
  end
  return M.FAILED
end

---Prints what a command that is not one of the tool's actions has to say.
---@param action string
---@param result table
---@param summary string
---@param as_json? boolean
---@param notes? string[]
---@return integer status
function M.report(action, result, summary, as_json, notes)
  if as_json then
    local answers = require("pcsh.answer")
    local answer = answers.with_notes(answers.of_result(action, result, summary), notes)
    summary = require("pcsh.json").encode(answer)
  end
  print(summary)
  return 0
end

---Reads a command's words, and runs it.
---@param name string
---@param command? pcsh.Command
---@param words string[]
---@param as_json? boolean
---@return integer status
function M.command(name, command, words, as_json)
  local grammar = require("pcsh.cli.grammar")
  local args, mistake
  if command then
    args, mistake = grammar.parse(command, words)
  end
  if command and args and not command.is_users and (args[grammar.HELP] or name == "shell") then
    mistake = require("pcsh.cli.mistakes").overlooked(name, command, words, args)
  end
  if not command or not args or mistake then
    local mistakes = require("pcsh.cli.mistakes")
    local message = command and mistakes.explain(name, command, words, assert(mistake))
      or mistakes.unknown_command(name)
    return M.refuse(name, { code = "bad_request", message = message }, as_json)
  elseif args[grammar.HELP] then
    print(require("pcsh.cli.help").command(name, command))
    return 0
  end
  return command.run(args)
end

---@param fields table
---@param as_json? boolean
---@return integer status
function M.request(fields, as_json)
  local context = M.context()
  context.is_typed = true
  if as_json then
    context.progress = nil
    context.io = { inherit_stdin = not console.is_terminal(0) }
    local answer, result = require("pcsh.answer").perform(fields, context)
    print(require("pcsh.json").encode(answer))
    return result and (result.exit_code or 0) or M.FAILED
  end
  context.io = { inherit = true }
  local result, refusal = require("pcsh.dispatch")(fields, context)
  if not result then
    return M.refuse(fields.action, assert(refusal))
  elseif fields.action ~= "run" then
    print(require("pcsh.actions." .. fields.action).describe(result))
  elseif not result.ok or result.problem then
    require("pcsh.cli.explain_ending")(result)
  end
  return result.exit_code or 0
end

return M
