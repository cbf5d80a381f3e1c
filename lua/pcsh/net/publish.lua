-- Gives a run a link to a publisher for each port that its policy publishes.

local uv = require("luv")
local addresses = require("pcsh.net.addresses")
local failure = require("pcsh.failure")
local helper = require("pcsh.net.helper")
local net = require("pcsh.net.host")
local task = require("pcsh.task")

local M = {}

---@class pcsh.Plan
---@field published? table<string, true> the ports that the host gave, if the same inside

local SOCKET_NAME = "publish-%d-%d.sock"

---The publisher of a run that has only just ended may still have the port.
local BUSY_MS, LOCK_MS = 300, 30 * 1000

local REMEDIES = {
  EADDRINUSE = "something on the host is using it; end that, or pick another",
  EACCES = "only root may use a port that low; pick another",
}

---@param descriptors integer[]
local function close_all(descriptors)
  for _, descriptor in ipairs(descriptors) do
    uv.fs_close(descriptor)
  end
end

---Both addresses, since a browser may try either for localhost. A host may lack IPv6.
---@param host_port integer
---@return integer[]? listeners
---@return string? problem
---@return string? errno
local function listen(host_port)
  local v4, problem, errno = net.listen(addresses.LOOPBACK_V4, host_port)
  local v6
  if v4 then
    v6, problem, errno = net.listen(addresses.LOOPBACK_V6, host_port)
  end
  if not v4 or errno == "EADDRINUSE" then
    close_all({ v4 })
    return nil, problem, errno
  end
  return { v4, v6 }
end

---@param host_port integer
---@return string? remedy if a machine publishes that port
local function stop_holder(host_port)
  for _, machine in ipairs(require("pcsh.store").list()) do
    for _, name in ipairs(require("pcsh.files").list(machine.folder)) do
      local port = tonumber(name:match("^publish%-" .. host_port .. "%-(%d+)%.sock$"))
      if port and M.is_up(machine.folder, port, host_port) then
        local remedy = "a machine is using it; run `pcsh stop %s`, or pick another"
        return remedy:format(require("pcsh.machines").id(machine.key))
      end
    end
  end
end

---@param host_port integer
---@param port integer
---@param folder? string a machine's, where its other runs find the publisher
---@param name string of the socket there
---@return integer? link
---@return string? problem
local function start(host_port, port, folder, name)
  local listeners, problem, errno
  task.retry(BUSY_MS, function()
    listeners, problem, errno = listen(host_port)
    return errno ~= "EADDRINUSE"
  end)
  if not listeners then
    local other = host_port + (host_port < 1024 and 8000 or host_port < 65535 and 1 or -1)
    local example = ("%d:%d"):format(other, port)
    local remedy = errno == "EADDRINUSE" and stop_holder(host_port) or REMEDIES[errno]
    return nil, remedy and ("%s, as with --publish %s"):format(remedy, example) or problem
  end
  local words, link = { "publisher", tostring(port), "tcp", listeners[2] and "tcp" }, nil
  if folder then
    words[#words + 1] = "links"
    listeners[#listeners + 1], problem = net.listen_for_links(folder, name)
  end
  if #listeners == #words - 2 then
    link, problem = helper.start(words, listeners)
  end
  close_all(listeners)
  return link, problem
end

---@param host_port integer
---@param port integer
---@param machine? pcsh.Machine
---@return integer? link
---@return string? problem
local function link_to_publisher(host_port, port, machine)
  local name = SOCKET_NAME:format(host_port, port)
  if not machine then
    return start(host_port, port, nil, name)
  end
  local lock <close>, problem =
    require("pcsh.lock").acquire(machine.folder .. "/publish.lock", { wait_ms = LOCK_MS })
  if not lock then
    return nil, problem
  end
  local link = net.connect_link(machine.folder, name)
  if link and net.receive(link) == "welcome" then
    return link
  end
  close_all({ link })
  return start(host_port, port, machine.folder, name)
end

---Whether any run of the machine publishes that port.
---@param folder string the machine's
---@param port integer
---@param host_port? integer the same by default
---@return boolean
function M.is_up(folder, port, host_port)
  local link = net.connect_link(folder, SOCKET_NAME:format(host_port or port, port))
  close_all({ link })
  return link ~= nil
end

---@param worker pcsh.Worker one that is in the sandbox's network
---@param plan pcsh.Plan
---@return pcsh.Failure?
function M.link(worker, plan)
  local order, ports = require("pcsh.net.forms").published(plan.policy.network.publish)
  local last_for = {}
  plan.published = {}
  for _, host_port in ipairs(order) do
    last_for[ports[host_port]] = host_port
  end
  for _, host_port in ipairs(order) do
    local link, problem = link_to_publisher(host_port, ports[host_port], plan.machine)
    if link then
      net.send(net.channel_of(worker.job), "steps", "", link)
      uv.fs_close(link)
      worker:send({ { "publisher", "/proc" } })
      plan.published[tostring(host_port)] = ports[host_port] == host_port or nil
    elseif last_for[ports[host_port]] == host_port and not plan.for_setup then
      return failure.new("cannot_publish", "cannot publish port %d: %s", host_port, problem)
    end
  end
end

return M
