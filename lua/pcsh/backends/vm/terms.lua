-- What is fixed when a guest boots: its project, and its policy's rules.

local M = {}

local FILE_RULES = { "allow_read", "allow_write", "deny_read", "deny_write", "ask_write" }
local NETWORK_RULES = { "allowed_domains", "denied_domains", "hosts", "publish", "parent_proxy" }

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
  local terms = { project = M.as_text(policy.project and policy.project.root) }
  for _, rule in ipairs(FILE_RULES) do
    terms[rule] = M.as_text(policy[rule])
  end
  for _, rule in ipairs(NETWORK_RULES) do
    terms[rule] = M.as_text(policy.network[rule])
  end
  return terms
end

---The host's variables that name a CA, whose files a boot shares.
---@return table<string, string>
function M.certificates()
  local terms = {}
  for _, name in ipairs(require("pcsh.policy.defaults").ca_variables) do
    terms[name] = M.as_text(os.getenv(name))
  end
  return terms
end

---@param booted table<string, string>
---@param wanted table<string, string>
---@return string[] names of those that differ; the project alone, if that does
function M.changed(booted, wanted)
  local names = {}
  for name, value in pairs(wanted) do
    names[#names + 1] = booted[name] ~= value and name or nil
  end
  table.sort(names)
  return booted.project ~= wanted.project and { "project" } or names
end

return M
