-- The relay's look-ups, by the host's own resolver. Each is kept a moment, since connections come
-- in bursts.

local uv = require("luv")
local addresses = require("pcsh.net.addresses")
local net = require("pcsh.net.host")
local task = require("pcsh.task")

local M = {}

local NAME_MS, OWN_MS, MAX_NAMES = 5000, 1000, 1000

---@type table<string, { found?: pcsh.Address[], until_ms?: integer, waiting: function[] }>
local names, count = {}, 0

---@param name string
local function begin(name)
  if count == MAX_NAMES then
    names, count = {}, 0
  end
  local entry = { waiting = {} }
  names[name], count = entry, count + 1
  local function finish(_, results)
    entry.found, entry.until_ms = {}, uv.now() + (results and NAME_MS or OWN_MS)
    for _, result in ipairs(results or {}) do
      entry.found[#entry.found + 1] = addresses.parse(result.addr)
    end
    for _, wake in ipairs(entry.waiting) do
      wake()
    end
    entry.waiting = {}
  end
  if not uv.getaddrinfo(name, nil, { socktype = "stream" }, finish) then
    finish()
  end
  return entry
end

---Call it in a task.
---@param name string or an address
---@param patience_ms integer
---@return pcsh.Address[] addresses none if it has none, or if the answer takes longer
function M.name(name, patience_ms)
  local entry = names[name]
  if not entry or entry.until_ms and entry.until_ms < uv.now() then
    entry = begin(name)
  end
  if not entry.found then
    local timer = assert(uv.new_timer())
    task.await(function(wake)
      timer:start(patience_ms, 0, wake)
      table.insert(entry.waiting, wake)
    end)
    timer:close()
  end
  return entry.found or {}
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
