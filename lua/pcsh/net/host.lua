-- What C gives to the network's Lua. Sockets and links are descriptors, which the caller owns, and
-- a failure is nil, a message, and a name such as "ENOENT".

---@alias pcsh.LinkKind "steps"|"answer"|"question"|"settings"|"dial"|"namespaces"|"welcome"

---@class pcsh.NetHost
---Also gives whether the socket is connected already.
---@field connect fun(address: pcsh.Address, port: integer): integer?, boolean|string
---@field connection_problem fun(socket: integer): string?
---A connection that it accepts is reset when it is closed.
---@field listen fun(address: pcsh.Address, port: integer): integer?, string?, string?
---@field accept fun(listener: integer): integer?, string?, string?
---@field own_ranges fun(): pcsh.Range[]?, string? the addresses that lead to this computer
---Closes inherited descriptors from `first` up. Gives one that is readable when pairs have work.
---@field become_helper fun(name: string, first: integer): integer?, string?
---@field enter_network fun(user: integer, network: integer): boolean takes namespaces
---@field pair fun(inside: integer, outside: integer) takes both over; see src/net/pairs.h
---@field advance_pairs fun()
---@field wind_down fun(): integer, integer the pairs that are left, and a mark of their progress
---@field channel_of fun(job: pcsh.Job): integer borrowed
---@field send fun(link: integer, kind: pcsh.LinkKind, payload?: string, fd?: integer): boolean
---@field answer fun(link: integer, number: integer, yes: boolean)
---Gives the kind, payload, value and descriptors, or nothing once the link is closed.
---@field receive fun(link: integer): pcsh.LinkKind?, string, integer, integer?, integer?
---@field set_blocking fun(link: integer)
---@field listen_for_links fun(folder: string, name: string): integer?, string?
---@field connect_link fun(folder: string, name: string): integer?, string?
local net = require("pcsh.host").open_net()

return net
