-- The fake's virtual machines: namespaces that bubblewrap makes, apart from the CLI's processes.
local Process = require("support.process")
local files = require("support.files")
local images = require("support.apple.images")
local poll = require("support.poll")
local procfs = require("support.procfs")
local state = require("support.apple.state")
local uv = require("luv")

local vm = { USER_HOME = "/home/guest", AGENT = "/var/host-services/ssh-auth.sock" }

-- How long the CLI waits for its reader once the command has exited.
local OUTPUT_SECONDS = 3

-- It ends by itself in time, should a spec be killed.
local IDLE = "echo up; exec /.service/busybox sleep 300 >/dev/null 2>&1"

-- guest: root (a folder), kind (of image), mounts ({ source, target, readonly }), offline, agent.
-- Returns the pid of its first process.
function vm.boot(guest)
  state.need_kernel()
  local argv = {}
  local function add(words)
    table.move(words, 1, #words, #argv + 1, argv)
  end
  add({ "/bin/sh", "-c", 'exec /usr/bin/setsid --fork "$@" 3>&1', "sh" })
  add({ "/usr/bin/bwrap", "--unshare-user", "--unshare-pid" })
  add({ "--uid", "0", "--gid", "0", "--info-fd", "3", guest.offline and "--unshare-net" or nil })
  add({
    "--bind",
    files.mkdir(guest.root),
    "/",
    "--proc",
    "/proc",
    "--dev",
    "/dev",
    "--dir",
    "/tmp",
  })
  add({
    "--ro-bind",
    "/bin/busybox",
    "/.service/busybox",
    "--dir",
    "/root",
    "--dir",
    vm.USER_HOME,
    "--dir",
    "/etc",
  })
  add(images.mounts(guest.kind))
  for _, mount in ipairs(guest.mounts) do
    add({ mount.readonly and "--ro-bind" or "--bind", mount.source, mount.target })
  end
  add(guest.agent and { "--bind", guest.agent, vm.AGENT } or {})
  add({ "/.service/busybox", "sh", "-c", IDLE })
  local booting <close> = Process.start(argv, { env = {} })
  booting:await_output("up\n")
  booting:await_output("}")
  -- support.process catches SIGPIPE, and the CLI doesn't.
  uv.walk(function(handle)
    return handle:get_type() == "signal" and handle:stop()
  end)
  return math.tointeger(booting:stdout():match('"child%-pid": (%d+)'))
end

function vm.is_running(pid)
  local arguments = pid and procfs.is_alive(pid) and files.read(("/proc/%d/cmdline"):format(pid))
  return arguments and arguments:find(state.folder, 1, true) ~= nil or false
end

function vm.halt(pid)
  if vm.is_running(pid) then
    uv.kill(pid, "sigkill")
    poll.until_true("the guest to end", function()
      return not procfs.is_alive(pid)
    end)
  end
end

local function environment(defaults, entries)
  local env, list = defaults, {}
  env.PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
  for _, entry in ipairs(entries or {}) do
    local name, value = entry:match("^([^=]*)=(.*)$")
    env[name or entry] = value or os.getenv(entry) or env[entry]
  end
  for name, value in pairs(env) do
    list[#list + 1] = name .. "=" .. value
  end
  return list
end

-- Returns the end to write to.
local function reader(on_chunk)
  local ends, stream = assert(uv.pipe()), uv.new_pipe()
  stream:open(ends.read)
  stream:read_start(function(_, chunk)
    return chunk and on_chunk(chunk)
  end)
  return ends.write
end

local function catch_signals(guest_pid, terminal)
  local count = 0
  for name, number in pairs({ sigint = 2, sigterm = 15, sigwinch = not terminal and 28 or nil }) do
    uv.new_signal():start(name, function()
      count = count + (number == 28 and 0 or 1)
      if state.settings.forwards_signals then
        uv.kill(guest_pid(), number)
      elseif not terminal then
        local line = 'failed to send signal: ["error": invalidArgument: '
          .. '"missing signal in xpc message", "signal": %d]\n'
        io.stderr:write(line:format(number))
      end
      if count == 3 and not terminal then
        io.stderr:write("Received 3 SIGINT/SIGTERM's, forcefully exiting.\n")
        os.exit(1)
      end
    end)
  end
end

function vm.need_terminal()
  if uv.guess_handle(0) ~= "tty" then
    state.fail('Error Domain=NSPOSIXErrorDomain Code=19 "Operation not supported by device"')
  end
end

-- Runs a process in a guest, as the CLI's options say. Returns its status, and whether the program
-- was missing. process: argv, folder, env (its defaults), traits (see guest_exec.c).
function vm.run(pid, process, options)
  if options.tty and options.interactive then
    vm.need_terminal()
    os.execute("stty raw -echo")
  end
  files.mkdir(("/proc/%d/root%s"):format(pid, process.folder))
  local report, chunks, is_late = "", 0, false
  local function relay(file)
    file:setvbuf("no")
    return reader(function(chunk)
      chunks = chunks + 1
      local began = poll.now()
      file:write(chunk)
      if poll.now() - began > OUTPUT_SECONDS then
        is_late = not procfs.is_alive(tonumber(report:match("pid (%d+)")) or 0)
      end
    end)
  end
  local stdio = { options.interactive and 0 or nil, relay(io.stdout), relay(io.stderr) }
  stdio[1] = stdio[1] or assert(uv.fs_open("/dev/null", "r", 0))
  stdio[4] = reader(function(chunk)
    report = report .. chunk
  end)
  catch_signals(function()
    return tonumber(report:match("pid (%d+)"))
  end, options.tty)
  local args = { ("%d"):format(pid), process.folder, process.traits .. (options.tty and "t" or "") }
  assert(uv.spawn(state.helper, {
    args = table.move(process.argv, 1, #process.argv, 4, args),
    env = environment(process.env, options.env),
    stdio = stdio,
  }, function() end))
  while not report:find("exit %d+\n") do
    uv.run("once")
  end
  repeat
    local before = chunks
    uv.run("nowait")
  until chunks == before
  if options.interactive and uv.guess_handle(0) == "pipe" then
    uv.new_pipe():open(0) -- which leaves O_NONBLOCK set
  end
  if is_late then
    state.fail("CancellationError()")
  end
  state.need_service()
  return tonumber(report:match("exit (%d+)")), report:find("missing")
end

return vm
