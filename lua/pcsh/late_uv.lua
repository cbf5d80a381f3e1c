-- luv, loaded at its first use. The modules on the way to a run's start take it from here, so that
-- it loads while the command is being started.

---@type uv
local uv = setmetatable({}, {
  __index = function(_, name)
    return require("luv")[name]
  end,
})

return uv
