local base = require("pcsh.policy.base")
local machines = require("pcsh.machines")
local store = require("pcsh.store")

---@param machine pcsh.Machine
---@param state pcsh.MachineState
---@return string
local function status_of(machine, state)
  if machine.damage then
    return "damaged"
  elseif machine.record.defined_image and not require("pcsh.defined").is_ready(machine) then
    return "unready"
  end
  return state.status
end

---@type pcsh.Action
return {
  run = function()
    require("pcsh.temporaries").sweep()
    local stored, unlisted = store.list()
    if unlisted then
      return nil, unlisted
    end
    local rows, default = {}, store.default()
    for index, machine in ipairs(stored) do
      local backend = machines.backend_of(machine)
      local state = backend and backend.state(machine) or { status = "unknown" }
      local record, id = machine.record or {}, machines.id(machine.key)
      local definition = select(3, machines.resolve(id))
      rows[index] = {
        id = id,
        status = status_of(machine, state),
        pid = state.pid,
        is_default = machine.key == default,
        image = record.image,
        backend = record.backend,
        cpus = record.cpus or state.cpus,
        memory = record.memory or state.memory,
        ip_address = state.ip_address,
        disk_size = state.disk_size,
        project = record.project,
        home_mount = state.home_mount or base.home_mount(machine, definition),
        created_date = record.created,
      }
    end
    return { count = #rows, machines = rows }
  end,

  describe = function(result)
    if #result.machines == 0 then
      return "No machines yet. `pcsh run dev -- uname -a` makes the built-in one."
    end
    local text, units = require("pcsh.text"), require("pcsh.units")
    local rows = { { "NAME", "STATUS", "IMAGE", "BACKEND", "CPUS", "MEMORY" } }
    for _, machine in ipairs(result.machines) do
      rows[#rows + 1] = {
        text.escape(machine.id) .. (machine.is_default and " (default)" or ""),
        machine.status,
        text.escape(machine.image or "-"),
        text.escape(machine.backend or "-"),
        tostring(machine.cpus or "-"),
        machine.memory and units.format_size(machine.memory) or "-",
      }
      -- From elsewhere, only an ID tells two projects' machines apart.
      if machine.project and machine.id:find("@") then
        local note = require("pcsh.project").has_moved(machine.project) and " (gone)" or ""
        rows[1][7], rows[#rows][7] = "PROJECT", text.escape(machine.project) .. note
      end
    end
    return text.columns(rows)
  end,
}
