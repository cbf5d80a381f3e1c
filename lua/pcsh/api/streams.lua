-- The options that `pcsh.run` and `pcsh.exec` share: a command's input and output.

local host = require("pcsh.host")
local scope = require("pcsh.api.scope")
local signals = require("pcsh.exec.signals")

local M = {}

local MAX_HELD_BYTES = 64 * 1024

---@type table<string, pcsh.Shape>
M.FIELDS = {
  stdin = {
    expects = "a string, or true for pcsh's own stdin",
    accepts = function(value)
      return type(value) == "string" or type(value) == "boolean"
    end,
  },
  stream = {
    expects = "true, a label for each line, or a function",
    accepts = function(value)
      return type(value) == "boolean" or type(value) == "string" or type(value) == "function"
    end,
  },
  interactive = require("pcsh.kinds").boolean,
  max_output = {
    expects = "a whole number of bytes",
    accepts = function(value)
      return type(value) == "number" and value >= 0 and math.tointeger(value)
    end,
  },
}

---@param chunk string
---@param stream "stdout"|"stderr"
function M.show(chunk, stream)
  local reserved = require("pcsh.config.state").stdout_reserved
  local file = reserved and io.stderr or io[stream]
  file:write(chunk)
  file:flush()
end

---Shows whole lines only, so that commands that run side by side don't mix theirs.
---@param label string
---@return fun(chunk: string, stream: "stdout"|"stderr") show
---@return fun() finish
local function labelled(label)
  local prefix, held = label .. " | ", { stdout = "", stderr = "" }
  local function show(chunk, stream)
    local text = held[stream] .. chunk
    local lines, rest = text:match("^(.*\n)(.*)$")
    if not lines and #text > MAX_HELD_BYTES then
      lines, rest = text .. "\n", ""
    end
    held[stream] = rest or text
    for line in (lines or ""):gmatch(".-\n") do
      M.show(prefix .. line, stream)
    end
  end
  return show,
    function()
      for stream, rest in pairs(held) do
        show(rest ~= "" and "\n" or "", stream)
      end
    end
end

---Takes its own fields out of `fields`.
---@param fields table
---@param wait pcsh.Wait
---@return pcsh.Io
---@return fun(result?: table) finish to be called after the command, where it may raise an error
function M.take(fields, wait)
  local stream, flush, failed, problem = fields.stream, nil, false, nil
  local io = {
    inherit = fields.interactive,
    inherit_stdin = fields.stdin == true,
    stdin = type(fields.stdin) == "string" and fields.stdin or nil,
    max_output = fields.max_output and math.tointeger(fields.max_output),
    on_start = function(cancel)
      wait:on_cancel(cancel)
    end,
  }
  if type(stream) == "string" then
    io.on_output, flush = labelled(stream)
  elseif type(stream) == "function" then
    function io.on_output(...)
      if not failed then
        scope.in_callback = true
        local ok, raised = pcall(stream, ...)
        scope.in_callback, failed, problem = false, not ok, raised
        if failed and wait.cancel then
          wait.cancel()
        end
      end
    end
  elseif stream then
    io.on_output = M.show
  end
  for key in pairs(M.FIELDS) do
    fields[key] = nil
  end
  return io,
    function(result)
      signals.note_exit(result and result.exit_code)
      -- While it had the keys, Ctrl-C came to the command alone.
      local had_keys = (io.inherit or io.inherit_stdin) and host.is_terminal(0)
      if had_keys and result and result.signal == signals.INT and not signals.received then
        signals.interrupt()
      end
      if flush then
        flush()
      end
      if failed then
        error(problem, 0)
      end
      scope.raise_if_cancelled()
    end
end

---Whoever watches the output should also learn why it ended. Otherwise that waits, in case the
---recipe returns the result.
---@param result pcsh.RunResult
---@param io pcsh.Io
function M.explain(result, io)
  local ending = { ok = result.ok, problem = result.problem, blocked = result.blocked or {} }
  ending.suspects = result.suspects
  if io.on_output or io.inherit then
    require("pcsh.cli.explain_ending")(ending)
  else
    require("pcsh.config.state").unexplained[result] = ending
  end
end

return M
