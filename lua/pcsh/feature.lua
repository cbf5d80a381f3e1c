-- One line of `pcsh status`.

---@param name string
---@param how string?
---@param problem? string the cause, a semicolon, and the fix
---@return pcsh.Feature
return function(name, how, problem)
  local detail, fix = (problem or ""):match("^(.-); (.*)$")
  return {
    name = name,
    enforced = not problem,
    detail = detail or problem or tostring(how),
    fix = fix,
  }
end
