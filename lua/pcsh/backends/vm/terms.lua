-- What is fixed when a guest boots: its project, and its policy's rules.

local proxies = require("pcsh.net.proxies")

local M = {}

local FILE_RULES = { "allow_read", "allow_write", "deny_read", "deny_write", "ask_write" }
local NETWORK_RULES = { "allowed_domains", "denied_domains", "hosts", "publish" }
local PROXY_VARIABLES = { "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY" }

---@param value any
---@return string
local function spell(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local entries = {}
  for key, item in pairs(value) do
    entries[#entries + 1] = spell(key) .. "=" .. spell(item)
  end
  table.sort(entries)
  return "{" .. table.concat(entries, ",") .. "}"
end

---Stored text must be UTF-8, and a path need not be.
---@param value any
---@return string
function M.as_text(value)
  return (spell(value):gsub("[\128-\255]", function(byte)
    return "\\" .. byte:byte()
  end))
end

---@param policy pcsh.Policy
---@return table<string, string>
function M.of(policy)
  local terms = {
    project = M.as_text(policy.project and policy.project.root),
    home_mount = M.as_text(policy.show_home),
    ["git's config and toolchains"] = M.as_text(policy.conveniences),
    weaker_isolation = M.as_text(policy.weaker_isolation == true),
    parent_proxy = M.as_text(proxies.without_passwords(policy.network.parent_proxy)),
  }
  for _, rule in ipairs(FILE_RULES) do
    terms[rule] = M.as_text(policy[rule])
  end
  for _, rule in ipairs(NETWORK_RULES) do
    terms[rule] = M.as_text(policy.network[rule])
  end
  return terms
end

---The host's variables that only a boot reads: those that name a CA, or a proxy.
---@return table<string, string>
function M.variables()
  local terms = {}
  for _, name in ipairs(require("pcsh.policy.defaults").ca_variables) do
    terms[name] = M.as_text(os.getenv(name))
  end
  for _, upper in ipairs(PROXY_VARIABLES) do
    for _, name in ipairs({ upper, upper:lower() }) do
      terms[name] = M.as_text(proxies.without_passwords(os.getenv(name) or ""))
    end
  end
  return terms
end

---A term that an older pcsh did not store is taken to be the same.
---@param booted table<string, string>
---@param wanted table<string, string>
---@return string[] names of those that differ; the project alone, if that does
function M.changed(booted, wanted)
  local names = {}
  for name, value in pairs(wanted) do
    names[#names + 1] = (booted[name] or value) ~= value and name or nil
  end
  table.sort(names)
  return booted.project ~= wanted.project and { "project" } or names
end

return M
