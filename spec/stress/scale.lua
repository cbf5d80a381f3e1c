-- How much the stress and fuzz specs do: a quick slice, unless scripts/stress has asked for all.
local scale = { full = false, seed = 1 }

function scale.pick(quick, full)
  return scale.full and full or quick
end

-- A line of the counts that `make stress` prints.
function scale.report(format, ...)
  if scale.full then
    io.write("\ncount: ", format:format(...), "\n")
    io.flush()
  end
end

-- Calls `action`, and puts `where` before any failure of it.
function scale.at(where, action, ...)
  local held, value = pcall(action, ...)
  if not held then
    local reason = type(value) == "table" and value.message or value
    error(("with seed %d, %s: %s"):format(scale.seed, where, reason), 0)
  end
  return value
end

return scale
