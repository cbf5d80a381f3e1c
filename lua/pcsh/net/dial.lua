-- Makes a helper's connections. Whatever waits here must be called in a task.

local uv = require("luv")
local net = require("pcsh.net.host")
local task = require("pcsh.task")

local M = {}

---After this long the next address is tried too: a broken IPv6 route must not cost a timeout.
local HEAD_START_MS = 250
M.TIMEOUT_MS = 30 * 1000

---The last is long, since a firewall or netem can make even loopback slow, but not so long that the
---kernel repeats the SYN, which it does after a second and then ever more rarely.
local FIRST_REDIAL_MS, LAST_REDIAL_MS = 4, 900

local under_way = 0

---@return boolean
function M.is_busy()
  return under_way > 0
end

---Pairs `connection` with the one that `reach` makes, or resets it.
---@param connection integer
---@param reach fun(): integer?
---@param is_outside? boolean whether `connection` is the host's side
function M.join(connection, reach, is_outside)
  under_way = under_way + 1
  task.spawn(function()
    local other = reach()
    if not other then
      uv.fs_close(connection)
    elseif is_outside then
      net.pair(other, connection)
    else
      net.pair(connection, other)
    end
    under_way = under_way - 1
  end)
end

---A refusal shows that the host was reached. Any other failure that needed no wait only says that
---this computer can't use the address.
---@param old? string
---@param new string
---@param was_immediate? boolean
---@return string
local function more_telling(old, new, was_immediate)
  local refused = "Connection refused"
  return (old == refused or was_immediate and new ~= refused) and old or new
end

---A look-up lists all of one family first, and a broken route fails them all.
---@param found pcsh.Address[]
---@return pcsh.Address[]
local function families_in_turns(found)
  local is_v4, first, other, mixed = require("pcsh.net.addresses").is_v4, {}, {}, {}
  for _, address in ipairs(found) do
    table.insert(is_v4(address) == is_v4(found[1]) and first or other, address)
  end
  for index = 1, math.max(#first, #other) do
    mixed[#mixed + 1] = first[index]
    mixed[#mixed + 1] = other[index]
  end
  return mixed
end

---@param addresses pcsh.Address[]
---@param port integer
---@param head_start_ms integer
---@param patience_ms integer once all have been tried
---@return integer? socket
---@return string? problem
---@return boolean is_unanswered whether any was still under way
local function race(addresses, port, head_start_ms, patience_ms)
  local pending, tried, winner, problem = {}, 0, nil, nil
  while not winner and (pending[1] or tried < #addresses) do
    if tried < #addresses then
      tried = tried + 1
      local socket, state = net.connect(addresses[tried], port)
      winner = state == true and socket or nil
      problem = not socket and more_telling(problem, tostring(state), true) or problem
      pending[#pending + 1] = state == false and socket or nil
    end
    local is_last = tried == #addresses
    local index = not winner
      and pending[1]
      and task.await_ready(pending, "w", is_last and patience_ms or head_start_ms)
    if index then
      local socket = table.remove(pending, index)
      local failed = net.connection_problem(socket)
      if failed then
        problem = more_telling(problem, failed)
        uv.fs_close(socket)
      else
        winner = socket
      end
    elseif is_last and pending[1] and not winner then
      problem = more_telling(problem, "no answer")
      break
    end
  end
  for _, socket in ipairs(pending) do
    uv.fs_close(socket)
  end
  return winner, not winner and tostring(problem):lower() or nil, pending[1] ~= nil
end

---For each port on loopback, while a dial waits for it.
---@type table<string, fun(): table>
local queues = setmetatable({}, { __mode = "v" })

---On loopback, silence means a full queue. A client's connects return at once, so many can wait
---here, and the kernel would repeat all their SYNs together. The server then takes some with SYN
---cookies and forgets them, and one that speaks first never does. So they go in turn, and the first
---dials afresh before the kernel would.
---@param addresses pcsh.Address[]
---@param port integer
---@return integer? socket
---@return string? problem
local function dial_in_turn(addresses, port)
  local place, deadline, wait_ms = addresses[1] .. port, uv.now() + M.TIMEOUT_MS, FIRST_REDIAL_MS
  local take_turn = queues[place] or task.new_queue()
  queues[place] = take_turn
  local _ <close> = take_turn()
  local socket, problem, is_unanswered
  repeat
    socket, problem, is_unanswered =
      race(addresses, port, math.min(wait_ms, HEAD_START_MS), wait_ms)
    wait_ms = math.min(wait_ms * 2, LAST_REDIAL_MS)
  until socket or not is_unanswered or uv.now() >= deadline
  return socket, problem
end

---Connects to the first of the addresses that answers.
---@param found pcsh.Address[]
---@param port integer
---@return integer? socket
---@return string? problem
function M.first(found, port)
  if not found[1] then
    return nil, "no address"
  end
  local addresses = found[3] and families_in_turns(found) or found
  for _, address in ipairs(addresses) do
    if not require("pcsh.net.addresses").is_loopback(address) then
      local socket, problem = race(addresses, port, HEAD_START_MS, M.TIMEOUT_MS)
      return socket, problem
    end
  end
  return dial_in_turn(addresses, port)
end

return M
