-- The fake's `machine` commands.
local Process = require("support.process")
local images = require("support.apple.images")
local state = require("support.apple.state")
local uv = require("luv")
local vm = require("support.apple.vm")

local HOME_MOUNTS = { ro = true, rw = true, none = true }

local function save(machine)
  state.write("machines/" .. machine.id, machine)
end

local function find(id, doing)
  id = id or (state.read("default") or {}).id
  id = id or state.fail("no container machine specified and no default set")
  local cause = ('notFound: "container machine with ID %s not found"'):format(id)
  return state.read("machines/" .. id)
    or state.fail('failed to %s container machine (cause: "%s")', doing, cause)
end

-- The service looks whether the user is set up only here, so the first boot never learns of it.
local function boot(id)
  local _ <close> = state.lock()
  local machine = find(id, "boot")
  if not vm.is_running(machine.pid) then
    local home, mode = os.getenv("HOME"), machine.homeMount
    machine.pid = vm.boot({
      root = state.folder .. "/roots/" .. machine.id,
      kind = images.kind(machine.image),
      mounts = {
        mode ~= "none" and { source = home, target = home, readonly = mode == "ro" } or nil,
      },
      agent = os.getenv("SSH_AUTH_SOCK"),
    })
    machine.initialized = machine.user_set_up
    save(machine)
  end
  return machine
end

local function set_up_user(machine, on_terminal)
  local has_init = images.kind(machine.image).has_init
  if not has_init or on_terminal and uv.guess_handle(0) ~= "tty" then
    vm.halt(machine.pid)
    return has_init and vm.need_terminal() or state.fail("cannot exec: container is not running")
  end
  machine.user_set_up = true
  save(machine)
end

local function check_name(id)
  if #id > 57 then
    state.fail("machine name cannot be longer than 57")
  elseif not id:find("^%w[%w-]*%w$") then
    state.fail("machine name '%s' must start and end with a lowercase letter or digit", id)
  elseif state.read("machines/" .. id) then
    state.fail("container machine already exists: %s", id)
  end
end

local function create(options, words)
  local machine = {
    id = options.name or words[1]:match("[^/]*$"):gsub(":", "-"),
    image = words[1],
    cpus = options.cpus or 5,
    memory = options.memory and state.size(options.memory) or 8 << 30,
    homeMount = options["home-mount"] or "rw",
  }
  if machine.cpus < 1 then
    state.fail("invalid CPU count '%d'", machine.cpus)
  elseif machine.memory < 1 << 30 then
    state.fail("invalid memory value '%s'. Must be greater than 1gb.", options.memory)
  elseif not HOME_MOUNTS[machine.homeMount] then
    state.fail("invalid home mount option '%s'", machine.homeMount)
  elseif not state.is_container_name(machine.id) then
    state.fail("machine ID %s is not a valid machine ID", machine.id)
  end
  images.fetch(machine.image, options)
  check_name(machine.id)
  save(machine)
  if options["set-default"] or not state.read("default") then
    state.write("default", { id = machine.id })
  end
  state.pause(state.settings.boot_ms)
  if not options["no-boot"] then
    set_up_user(boot(machine.id), false)
  end
  print(machine.id)
end

local function run(options, words)
  state.pause(not vm.is_running(find(options.name, "boot").pid) and state.settings.reboot_ms)
  local machine = boot(options.name)
  if not machine.initialized then
    set_up_user(machine, true)
  end
  local argv = { images.kind(machine.image).shell }
  if #words > 0 then
    argv[2], argv[3] = "-c", table.concat(words, " ")
  else
    options.tty, options.interactive = true, true
  end
  local here, home = uv.cwd() or "/", os.getenv("HOME")
  local mirrored = machine.homeMount ~= "none" and (here .. "/"):sub(1, #home + 1) == home .. "/"
  os.exit((vm.run(machine.pid, {
    argv = argv,
    folder = options.workdir
      or options.cwd
      or mirrored and here
      or options.root and "/"
      or vm.USER_HOME,
    env = { HOME = options.root and "/root" or vm.USER_HOME, SSH_AUTH_SOCK = vm.AGENT },
    traits = "",
  }, options)))
end

local function set(options, words)
  local machine = find(options.name, "inspect")
  local mode = words[1]:match("^home%-mount=(.*)")
  if words[2] or not HOME_MOUNTS[mode] then
    state.fail("invalid home mount option '%s'", mode or words[1])
  end
  machine.homeMount = mode
  save(machine)
  print(machine.id)
end

local function list()
  local rows = {}
  for index, machine in ipairs(state.all("machines")) do
    local running = vm.is_running(machine.pid)
    rows[index] = {
      id = machine.id,
      status = running and "running" or "stopped",
      default = machine.id == (state.read("default") or {}).id,
      cpus = machine.cpus,
      memory = machine.memory,
      diskSize = 81920000,
      ipAddress = running and "192.168.64.7" or nil,
    }
  end
  state.print_list(rows)
end

local function stop(options, words)
  local machine = find(words[1], "stop")
  state.progress(options, "Stopping container machine [0s]")
  vm.halt(machine.pid)
  print(machine.id)
end

local function delete(_, words)
  local machine = find(words[1], "delete")
  vm.halt(machine.pid)
  state.delete("machines/" .. machine.id)
  Process.run({ "rm", "-rf", state.folder .. "/roots/" .. machine.id })
  if machine.id == (state.read("default") or {}).id then
    state.delete("default")
  end
  print(machine.id)
end

return {
  ["machine create"] = create,
  ["machine run"] = run,
  ["machine set"] = set,
  ["machine list"] = list,
  ["machine stop"] = stop,
  ["machine delete"] = delete,
}
