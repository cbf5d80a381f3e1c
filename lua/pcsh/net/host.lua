-- What C gives to the network's Lua. Sockets and links are descriptors, which the caller owns, and
-- a failure is nil, a message, and a name such as "ENOENT".

---@alias pcsh.LinkKind "steps"|"answer"|"question"|"settings"|"dial"|"namespaces"|"welcome"

---@class pcsh.NetHost
---@field connect fun(address: pcsh.Address, port: integer): integer?, boolean|string also whether it is connected already
---@field connection_problem fun(socket: integer): string?
---@field listen fun(address: pcsh.Address, port: integer): integer?, string?, string? what it accepts resets on closing
---@field accept fun(listener: integer): integer?, string?, string?
---@field own_ranges fun(): pcsh.Range[]?, string? the addresses that lead to this computer
---@field become_helper fun(name: string): integer?, string? gives what is readable when pairs have work
---@field enter_network fun(user: integer, network: integer): boolean takes namespaces
---@field pair fun(inside: integer, outside: integer) takes both over; see src/net/pairs.h
---@field advance_pairs fun()
---@field wind_down fun(): integer, integer the pairs that are left, and all bytes delivered so far
---@field channel_of fun(job: pcsh.Job): integer borrowed
---@field send fun(link: integer, kind: pcsh.LinkKind, payload?: string, descriptor?: integer): boolean
---@field answer fun(link: integer, number: integer, yes: boolean)
---@field receive fun(link: integer): pcsh.LinkKind?, string, integer, integer?, integer? payload, value and descriptors
---@field set_blocking fun(link: integer)
---@field listen_for_links fun(folder: string, name: string): integer?, string?
---@field connect_link fun(folder: string, name: string): integer?, string?
local net = require("pcsh.host").open_net()

return net
