-- One line on the terminal that says how far a pull is. Hold it in a `<close>` variable.

local uv = require("luv")
local screen = require("pcsh.screen")
local text = require("pcsh.text")

local M = {}

local CLEAR_LINE = "\r\27[K"
-- A line that wrapped could not be drawn over.
local NO_WRAP, WRAP = "\27[?7l", "\27[?7h"

---@class pcsh.Progress
---@field private subject? string absent when nobody is watching
---@field private shown? string
---@field private context pcsh.Context
local Progress = {}
Progress.__index = Progress

---@param format string
---@param ... any
function Progress:show(format, ...)
  local line = self.subject and ("pcsh: %s (%s)"):format(format:format(...), self.subject)
  if line and line ~= self.shown and not screen.is_reserved() then
    io.stderr:write(CLEAR_LINE .. NO_WRAP .. line .. WRAP)
    self.shown = line
  end
end

function Progress:__close()
  if self.shown and not screen.is_reserved() then
    io.stderr:write(CLEAR_LINE)
  end
  self.shown = nil
end

---@param message string
function Progress:note(message)
  self:__close()
  self.context.note(message)
end

---@param subject string
---@param context pcsh.Context
---@return pcsh.Progress
function M.start(subject, context)
  local watched = not context.from_model
    and uv.guess_handle(2) == "tty"
    and os.getenv("TERM") ~= "dumb"
  return setmetatable(
    { subject = watched and text.escape(subject) or nil, context = context },
    Progress
  )
end

return M
