-- luv, loaded at its first use. It takes as long to load as a worker takes to mount, so the modules
-- on the way to a run's mounts leave it for then.

---@type uv
local uv = setmetatable({}, {
  __index = function(_, name)
    return require("luv")[name]
  end,
})

return uv
