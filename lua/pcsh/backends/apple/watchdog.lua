-- A time limit that can be set anew. Hold one in a `<close>` variable.

local uv = require("luv")

---@class pcsh.Watchdog
---@field expired? boolean
---@field private timer uv.uv_timer_t
---@field private on_expiry fun()
local Watchdog = {}
Watchdog.__index = Watchdog

---@param milliseconds integer from now; 0 for no limit
function Watchdog:allow(milliseconds)
  self.timer:stop()
  if milliseconds > 0 then
    uv.update_time()
    self.timer:start(milliseconds, 0, function()
      self.expired = true
      self.on_expiry()
    end)
  end
end

function Watchdog:__close()
  self.timer:close()
end

---@param on_expiry fun()
---@return pcsh.Watchdog
return function(on_expiry)
  return setmetatable({ timer = assert(uv.new_timer()), on_expiry = on_expiry }, Watchdog)
end
