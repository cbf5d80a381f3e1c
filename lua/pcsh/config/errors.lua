-- Errors in users' code, told by their files and lines alone.

local lists = require("pcsh.lists")
local state = require("pcsh.config.state")

local M = {}

local MAX_FRAMES, MAX_LEVELS = 12, 200

---@class pcsh.Explanation
---@field message string
---@field frames string[] the user's calls that led there, innermost first

---@param most? integer
---@return string[] places FILE:LINE of each of the user's frames
local function user_frames(most)
  local frames = {}
  for level = 2, MAX_LEVELS do
    local frame = debug.getinfo(level, "Sl")
    if not frame or #frames == (most or MAX_FRAMES) then
      break
    elseif frame.source:sub(1, 1) == "@" then
      local place = frame.source:sub(2) .. ":" .. frame.currentline
      frames[#frames + 1] = place ~= frames[#frames] and place or nil
    end
  end
  return frames
end

---Lua cuts a long path down to its end.
---@param message string
---@return string
local function with_whole_paths(message)
  for file in pairs(state.texts) do
    local short = debug.getinfo(assert(load("", "@" .. file)), "S").short_src
    if short ~= file then
      message = message:gsub(short:gsub("%p", "%%%0"), (file:gsub("%%", "%%%%")))
    end
  end
  return message
end

---@param body function
---@return string? place FILE:LINE on which it begins, if it is a user's
function M.place_of(body)
  local info = debug.getinfo(body, "S")
  return info.source:find("^@") and info.source:sub(2) .. ":" .. info.linedefined or nil
end

---A tail call leaves no frame, so the line on which the running function begins stands in.
---@return string? place FILE:LINE of the user's code that called pcsh
function M.place()
  return user_frames(1)[1] or state.mapped_at[coroutine.running()] or state.running_at
end

---Raises an error at the line of the user's code that called pcsh.
---@param format string
---@param ... any
function M.raise(format, ...)
  local place = M.place()
  error((place and place .. ": " or "") .. require("pcsh.text").format(format, ...), 0)
end

---@alias pcsh.Carried { problem: any, frames: string[] }

---@type pcsh.Carried?
local carried

---For `xpcall` in a task whose error is to be raised again in another.
---@param problem any
---@return pcsh.Carried
function M.carry(problem)
  return { problem = problem, frames = user_frames() }
end

---@param caught pcsh.Carried
function M.raise_carried(caught)
  carried = caught
  error(caught.problem, 0)
end

---For `xpcall`, while the stack still stands.
---@param problem any
---@return pcsh.Explanation
function M.explain(problem)
  local frames = user_frames()
  if carried and rawequal(carried.problem, problem) then
    frames = lists.extend(carried.frames, frames)
  end
  carried = nil
  local told = M.told(problem)
  -- pcsh's own code is embedded with no line numbers.
  local message = with_whole_paths(tostring(told)):gsub("^%?:%-?%d*:? ", "")
  message = message:gsub(":\n\tno field package%.preload[^\n]*", ""):gsub("\n\t", "; ")
  if message:find("(global 'pcsh')", 1, true) then
    message = message .. '; begin the file with local pcsh = require("pcsh")'
  end
  local place = message:match("^(/.-:%d+): ")
  if not place and frames[1] then
    place, message = frames[1], frames[1] .. ": " .. message
  end
  if frames[1] == place then
    table.remove(frames, 1)
  end
  return { message = message, frames = frames }
end

---@param problem any that was raised, or returned after nil
---@return any message that of a table which has one
function M.told(problem)
  return type(problem) == "table" and rawget(problem, "message") or problem
end

---For `xpcall`, where the calls that led to an error don't matter.
---@param problem any
---@return string
function M.message(problem)
  return M.explain(problem).message
end

---@param file string
---@param code string
---@param problem string
---@return string
function M.of_syntax(file, code, problem)
  if code:sub(1, 1) == "\27" then
    return file .. " is compiled Lua; pcsh loads only source text"
  elseif code:find("^\xFF\xFE") or code:find("^\xFE\xFF") or code:find("^.?%z") then
    return file .. " is UTF-16; save it as UTF-8"
  elseif problem:find("near '<\\[12]%d%d>'$") then
    problem = problem .. "; look for a curly quote, a no-break space or the like on that line"
  end
  return with_whole_paths(problem)
end

---The next step after an unknown key.
---@param key any
---@param ... table<string, any> the keys that there are
---@return string
function M.hint(key, ...)
  local names = {}
  for _, known in ipairs({ ... }) do
    for name in next, known do
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return require("pcsh.suggest").hint(tostring(key), names)
end

---As `print`, to stderr.
---@param ... any
function M.print(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  io.stderr:write(table.concat(words, "\t"), "\n")
end

return M
