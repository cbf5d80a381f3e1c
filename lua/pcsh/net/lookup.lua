-- The relay's look-ups, by the host's own resolver. Each is kept a moment, since connections come
-- in bursts.

local uv = require("luv")
local addresses = require("pcsh.net.addresses")
local net = require("pcsh.net.host")
local task = require("pcsh.task")

local M = {}

local NAME_MS, OWN_MS, MAX_NAMES = 5000, 1000, 1000

---Behind a proxy the host's resolver may know no outside name, and be slow to say so.
local GLANCE_MS = 1000

---libuv gives half of its threads to look-ups, and one that nobody waits for still holds its own.
---So glances leave two for the look-ups that a connection can't do without.
M.THREADS = 16
local MAX_FOR_GLANCES = M.THREADS // 2 - 2

local NO_SUCH_HOST = { EAI_NONAME = true, EAI_NODATA = true, EAI_ADDRFAMILY = true }

---@class pcsh.Lookup
---@field waiting function[]
---@field found? pcsh.Address[]
---@field problem? string
---@field until_ms? integer
---@field glance_until_ms integer after which a resolver that is still silent holds up no more

---@type table<string, pcsh.Lookup>
local names, count = {}, 0

---The glances that wait for a thread, oldest first.
---@type { name: string, wake: function, until_ms: integer }[]
local queue, running = {}, 0

---@param name string
local function current(name)
  local entry = names[name]
  return entry and not (entry.until_ms and entry.until_ms < uv.now()) and entry or nil
end

---@type fun()
local serve_queue

---@param name string
local function begin(name)
  if count == MAX_NAMES then
    names, count = {}, 0
  end
  local entry = { waiting = {}, glance_until_ms = uv.now() + GLANCE_MS }
  names[name], count, running = entry, count + 1, running + 1
  local function finish(errno, results)
    entry.found, entry.until_ms = {}, uv.now() + (results and NAME_MS or OWN_MS)
    for _, result in ipairs(results or {}) do
      entry.found[#entry.found + 1] = addresses.parse(result.addr)
    end
    if errno and not NO_SUCH_HOST[errno] then
      entry.problem = "the host's resolver failed with " .. errno
    elseif not entry.found[1] then
      entry.problem = "no such host"
    end
    for _, wake in ipairs(entry.waiting) do
      wake(entry)
    end
    entry.waiting, running = {}, running - 1
    serve_queue()
  end
  local request, _, errno = uv.getaddrinfo(name, nil, { socktype = "stream" }, finish)
  if not request then
    finish(errno)
  end
  return entry
end

---@param name string
---@param wake function gets the name's entry
local function ask(name, wake)
  local entry = current(name) or begin(name)
  if entry.found then
    return wake(entry)
  end
  table.insert(entry.waiting, wake)
end

function serve_queue()
  while queue[1] and running < MAX_FOR_GLANCES do
    local glance = table.remove(queue, 1)
    if glance.until_ms > uv.now() then
      ask(glance.name, glance.wake)
    end
  end
end

---Call it in a task.
---@param name string or an address
---@param patience_ms? integer without it, only a glance: the caller can do without the answer
---@return pcsh.Address[] addresses
---@return string? problem why there are none
function M.name(name, patience_ms)
  local address, entry = addresses.parse(name), current(name)
  if address then
    return { address }
  elseif not (entry and entry.found) then
    local glance_ms = entry and math.max(0, entry.glance_until_ms - uv.now()) or GLANCE_MS
    entry = task.await_within(patience_ms or glance_ms, function(wake)
      if patience_ms or entry then
        return ask(name, wake)
      end
      table.insert(queue, { name = name, wake = wake, until_ms = uv.now() + GLANCE_MS })
      serve_queue()
    end)
  end
  if not entry then
    return {}, "the host's resolver gave no answer"
  end
  return entry.found, entry.problem
end

local own, own_until_ms = {}, -1

---@return pcsh.Range[] ranges that lead to this computer
function M.own()
  if own_until_ms < uv.now() then
    -- With no descriptor to spare, every address counts as the host's.
    local everything = { assert(addresses.range("0.0.0.0/0")), assert(addresses.range("::/0")) }
    own, own_until_ms = net.own_ranges() or everything, uv.now() + OWN_MS
  end
  return own
end

return M
