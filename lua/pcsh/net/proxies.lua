-- Which company proxy a connection goes through, by the host's variables or sandbox.json's
-- parentProxy.

local addresses = require("pcsh.net.addresses")
local rules = require("pcsh.net.rules")

local M = {}

---@class pcsh.Proxy
---@field host string a name, or an address without brackets
---@field port integer
---@field credentials? string USER:PASSWORD

local HTTP_PORT = 80

---@param url string
---@return pcsh.Proxy?
---@return string? problem which never quotes the URL, since that may hold a password
function M.parse(url)
  url = url:match("^%s*(.*%S)") or ""
  local scheme, rest = url:match("^(%a[%w+.-]*)://(.*)$")
  if scheme and scheme:lower() ~= "http" then
    return nil, ("is a %s:// proxy, and pcsh can use only an http:// one"):format(scheme:lower())
  end
  -- By the last @, since few people encode the one in their password.
  local user, place = (rest or url):match("^(.*)@(.*)$")
  local authority = (place or rest or url):match("^[^/]*"):lower()
  local rule = rules.parse(authority)
  local target = rule and rules.target(rule.text)
  if not target then
    return nil, "is not of the form http://[USER:PASSWORD@]HOST[:PORT]"
  end
  local credentials = user
    and (user:find(":", 1, true) and user or user .. ":"):gsub("%%(%x%x)", function(hex)
      return string.char(tonumber(hex, 16))
    end)
  return {
    host = target.name or addresses.text(assert(target.address)),
    port = target.port or HTTP_PORT,
    credentials = credentials,
  }
end

---As curl and Go read it: a name also stands for those beneath it.
---@param list string
---@param target pcsh.NetTarget
---@return boolean
function M.is_exempt(list, target)
  for word in list:gmatch("[^,%s]+") do
    local domain = word:gsub("^%*?%.", "")
    for _, text in ipairs({ domain, "*." .. domain }) do
      local rule = rules.parse(text)
      if rule and rules.matches(rule, target) then
        return true
      end
    end
  end
  return false
end

---@param parent table sandbox.json's parentProxy
---@param getenv fun(name: string): string?
---@param key? string in `parent`
---@param variable string
---@return string? value
---@return string? source
local function setting(parent, getenv, key, variable)
  for _, found in ipairs({
    { parent[key], "parentProxy." .. tostring(key) },
    { getenv(variable:lower()), variable:lower() },
    { getenv(variable), variable },
  }) do
    if type(found[1]) == "string" and found[1]:find("%S") then
      return found[1], found[2]
    end
  end
end

---@param target pcsh.NetTarget
---@param parent? table sandbox.json's parentProxy
---@param getenv fun(name: string): string?
---@return pcsh.Proxy? proxy none for a direct connection
---@return string? problem then there is to be no connection
function M.choose(target, parent, getenv)
  parent = parent or {}
  local url, source
  if target.port == HTTP_PORT then
    url, source = setting(parent, getenv, "http", "HTTP_PROXY")
  end
  if not url then
    url, source = setting(parent, getenv, "https", "HTTPS_PROXY")
  end
  if not url then
    url, source = setting(parent, getenv, nil, "ALL_PROXY")
  end
  if not url or M.is_exempt(setting(parent, getenv, "noProxy", "NO_PROXY") or "", target) then
    return nil
  end
  local proxy, problem = M.parse(url)
  return proxy, problem and source .. " " .. problem
end

---For what is stored or shown.
---@param proxy any a URL, or a table of them
---@return any
function M.without_passwords(proxy)
  if type(proxy) ~= "table" then
    return type(proxy) == "string" and proxy:gsub("^.*@", "") or proxy
  end
  local copy = {}
  for key, url in pairs(proxy) do
    copy[key] = M.without_passwords(url)
  end
  return copy
end

return M
