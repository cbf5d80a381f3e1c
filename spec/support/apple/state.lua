-- What the fake's service knows: JSON files in one folder. Also the ways that its CLI ends.
local cjson = require("cjson")
local files = require("support.files")
local uv = require("luv")

local state = { folder = arg[1], helper = arg[2] }

function state.read(name)
  local text = files.read(("%s/%s.json"):format(state.folder, name))
  return text and cjson.decode(text)
end

function state.write(name, value)
  local path = ("%s/%s.json"):format(state.folder, name)
  assert(uv.fs_rename(files.write(path .. uv.os_getpid(), cjson.encode(value)), path))
end

function state.delete(name)
  os.remove(("%s/%s.json"):format(state.folder, name))
end

-- The records of one kind, in order of their names.
function state.all(kind)
  local records = {}
  for _, file in ipairs(files.list(state.folder .. "/" .. kind)) do
    local name = file:match("^(.*)%.json$")
    records[#records + 1] = name and state.read(kind .. "/" .. name)
  end
  return records
end

state.settings = state.read("settings")

-- A link that names its holder, who may have been killed. Hold it in a `<close>` variable.
function state.lock()
  local path = state.folder .. "/lock"
  while not uv.fs_symlink(("%d"):format(uv.os_getpid()), path) do
    local holder = tonumber(uv.fs_readlink(path) or "")
    if holder and not require("support.procfs").is_alive(holder) then
      os.remove(path)
    end
    uv.sleep(5)
  end
  return setmetatable({}, {
    __close = function()
      os.remove(path)
    end,
  })
end

function state.fail(format, ...)
  io.stderr:write("Error: ", format:format(...), "\n")
  os.exit(1)
end

function state.usage_error(format, ...)
  io.stderr:write("Error: ", format:format(...), "\nUsage: container [--debug] <subcommand>\n")
  os.exit(64)
end

function state.need_service()
  if (state.read("settings").service or "running") ~= "running" then
    state.fail(
      'interrupted: "XPC connection error: Connection invalid"\n'
        .. "Ensure container system service has been started with `container system start`."
    )
  end
end

function state.need_kernel()
  if state.settings.no_kernel then
    state.fail("default kernel not configured for architecture arm64, please use the ...")
  end
end

-- Until a guest's process starts, a signal ends the CLI with a status, and nothing is cleaned up.
function state.pause(milliseconds)
  local handles = { uv.new_timer() }
  for name, number in pairs({ sigint = 2, sigterm = 15 }) do
    handles[#handles + 1] = uv.new_signal()
    handles[#handles]:start(name, function()
      os.exit(128 + number)
    end)
  end
  if milliseconds then
    files.write(state.folder .. "/pausing", "")
  end
  uv.update_time()
  handles[1]:start(milliseconds or 0, 0, uv.stop)
  uv.run()
  for _, handle in ipairs(handles) do
    handle:close()
  end
end

function state.progress(options, line)
  if options.progress ~= "none" then
    io.stderr:write(line, "\n")
  end
end

function state.print_list(rows)
  print(#rows == 0 and "[]" or cjson.encode(rows))
end

-- Powers of 1024, and no unit means bytes.
function state.size(text)
  local number, unit = text:lower():match("^([%d.]+)(%a*)$")
  local power = unit and ("bkmgtp"):find(unit:sub(1, 1), 1, true)
  if not tonumber(number) then
    state.fail("invalid size")
  elseif not power or not ({ [""] = 1, b = 1, ib = 1 })[unit:sub(2)] then
    state.fail("invalid symbol: %s", unit)
  end
  return math.floor(tonumber(number) * 1024 ^ (power - 1))
end

function state.is_container_name(name)
  return #name <= 63 and name:find("^%w[%w_.-]+$") ~= nil
end

return state
