-- The simple forms of a network rule. Every start checks its rules, and few need the parser.

local M = { MAX_LABEL = 63 }

---@param text string|integer
---@return integer?
function M.port(text)
  local port = tostring(text):find("^%d%d?%d?%d?%d?$") and math.tointeger(tonumber(text))
  return port and port >= 1 and port <= 65535 and port or nil
end

---@param value string|integer PORT, or "HOSTPORT:PORT"
---@return integer? host_port
---@return integer? port
function M.ports(value)
  local outer, inner = tostring(value):match("^(%d+):(%d+)$")
  local host_port, port = M.port(outer or value), M.port(inner or value)
  return port and host_port, host_port and port
end

---Of two rules for one port of the host's, the later wins.
---@param rules (string|integer)[] well formed
---@return integer[] host_ports in the order of their first rules
---@return table<integer, integer> ports inside, by those
function M.published(rules)
  local order, ports = {}, {}
  for _, rule in ipairs(rules) do
    local host_port, port = M.ports(rule)
    order[#order + 1] = not ports[host_port] and host_port or nil
    ports[assert(host_port)] = port
  end
  return order, ports
end

---A quick yes for most rules that are well formed.
---@param text string
---@return boolean
function M.is_plain(text)
  return #text <= M.MAX_LABEL
    and text:find("^%w[%w.-]*%.%a+$") ~= nil
    and not text:find("..", 1, true)
end

return M
