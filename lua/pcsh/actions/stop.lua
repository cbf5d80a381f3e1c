local machines = require("pcsh.machines")

---@type pcsh.Action
return {
  run = function(request, context)
    local key, machine, definition, unreadable = machines.resolve(request.name)
    if unreadable then
      return nil, unreadable
    elseif machine then
      local stopped, refusal = require("pcsh.lifecycle").stop(machine, context)
      if not stopped then
        return nil, refusal
      end
    elseif not definition then
      return require("pcsh.namesakes").unknown(key)
    else
      local advice = require("pcsh.namesakes").left_behind(definition.name)
      if advice then
        context.note(advice)
      end
    end
    return { name = machines.id(key) }
  end,

  describe = function(result)
    return ('Machine "%s" is stopped.'):format(result.name)
  end,
}
