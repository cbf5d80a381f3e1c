-- A time limit that can be set anew. Hold one in a `<close>` variable.

local uv = require("luv")

---@class pcsh.Deadline
---@field expired? boolean
---@field private timer uv.uv_timer_t
---@field private on_expiry fun()
local Deadline = {}
Deadline.__index = Deadline

---@param milliseconds integer from now; 0 for no limit
function Deadline:allow(milliseconds)
  if self.timer:is_closing() then
    return
  end
  self.timer:stop()
  if milliseconds > 0 then
    uv.update_time()
    self.timer:start(milliseconds, 0, function()
      self.expired = true
      self.on_expiry()
    end)
  end
end

function Deadline:__close()
  self.timer:close()
end

---@param on_expiry fun()
---@return pcsh.Deadline
return function(on_expiry)
  return setmetatable({ timer = assert(uv.new_timer()), on_expiry = on_expiry }, Deadline)
end
