-- The fake's `run`, `delete` and `list`.
local images = require("support.apple.images")
local state = require("support.apple.state")
local uv = require("luv")
local vm = require("support.apple.vm")

local MIN_MEMORY = 200 << 20
local MOUNT_KEYS = { type = true, source = true, target = true, readonly = true }

-- With --rm, a container is gone as soon as its guest is.
local function if_kept(container)
  return container and (not container.rm or vm.is_running(container.pid)) and container or nil
end

local function mounts_of(options)
  local mounts = {}
  for _, text in ipairs(options.mount or {}) do
    local mount = {}
    for part in text:gmatch("[^,]+") do
      local key, value = part:match("^([^=]*)=?(.*)$")
      if not MOUNT_KEYS[key] or value:find("=") then
        state.fail("unknown directive %s when parsing mount %s", key, text)
      end
      mount[key] = value
    end
    mounts[#mounts + 1] = mount
  end
  for _, text in ipairs(options.volume or {}) do
    local source, target, mode = text:match("^(/[^:]*):([^:]+):?(%a*)$")
    source = source or state.fail("invalid volume format %s", text)
    mounts[#mounts + 1] = { source = source, target = target, readonly = mode == "ro" }
  end
  for _, mount in ipairs(mounts) do
    local found = uv.fs_stat(mount.source) or state.fail("path '%s' does not exist", mount.source)
    if mount.type and found.type ~= "directory" then
      state.fail("path '%s' is not a directory", mount.source)
    end
  end
  return mounts
end

local function check(id, options)
  local memory = options.memory and state.size(options.memory) or 1 << 30
  if not state.is_container_name(id) then
    state.fail("container ID %s is not a valid container ID", id)
  elseif if_kept(state.read("containers/" .. id)) then
    state.fail("container with id %s already exists", id)
  elseif memory < MIN_MEMORY then
    state.fail("minimum memory amount allowed is 200 MiB (got %d bytes)", memory)
  end
  for _, port in ipairs(options.publish or {}) do
    if not (port:find("^[%d.]+:%d+:%d+$") or port:find("^%d+:%d+$")) then
      state.fail("invalid publish value: %s", port)
    end
  end
end

local function run(options, words)
  local id = options.name or ("%x"):format(math.random(1 << 62))
  check(id, options)
  local kind = images.fetch(table.remove(words, 1), options)
  local argv = options.entrypoint and { options.entrypoint } or kind.entrypoint or {}
  table.move(words, 1, #words, #argv + 1, argv)
  local agent = options.ssh and os.getenv("SSH_AUTH_SOCK")
  state.progress(options, "[6/6] Starting container [0s]")
  local pid = vm.boot({
    root = state.folder .. "/roots/" .. id,
    kind = kind,
    mounts = mounts_of(options),
    offline = (options.network or {})[1] == "none",
    agent = agent,
  })
  state.write("containers/" .. id, { id = id, pid = pid, rm = options.rm })
  state.pause(state.settings.boot_ms)
  local status, missing = vm.run(pid, {
    argv = argv,
    folder = options.workdir or options.cwd or kind.workdir or "/",
    env = { HOME = "/root", SSH_AUTH_SOCK = agent and vm.AGENT },
    traits = options.init and "e" or "e1",
  }, options)
  if missing and options.init then
    state.fail('Error Domain=NSPOSIXErrorDomain Code=2 "No such file or directory"')
  elseif missing then
    state.fail('failed to start process (cause: "failed to find target executable %s")', argv[1])
  end
  os.exit(status)
end

local function delete(options, words)
  local id = words[1]
  local container = if_kept(state.read("containers/" .. id))
  local failed = 'internalError: "failed to delete container" (cause: "%s")'
  if not container then
    state.fail(failed, ('notFound: "container with ID %s not found"'):format(id))
  elseif vm.is_running(container.pid) and not options.force then
    state.fail(failed, ("container %s is running and can not be deleted"):format(id))
  end
  vm.halt(container.pid)
  state.delete("containers/" .. id)
  print(id)
end

local function list(options)
  local rows = {}
  for _, container in ipairs(state.all("containers")) do
    local running = vm.is_running(container.pid)
    if running or options.all and if_kept(container) then
      rows[#rows + 1] =
        { id = container.id, status = { state = running and "running" or "stopped" } }
    end
  end
  state.print_list(rows)
end

return { run = run, delete = delete, list = list }
