-- Reads pi-sandbox's sandbox.json files, as they are.

local failure = require("pcsh.failure")
local files = require("pcsh.files")
local json = require("pcsh.json")
local text = require("pcsh.text")

local M = {}

local MAX_BYTES = 1000 * 1000

---Keys that become rules, with their types.
local RULES = {
  ["filesystem.allowRead"] = { "filesystem", "allow_read", "list" },
  ["filesystem.allowWrite"] = { "filesystem", "allow_write", "list" },
  ["filesystem.denyRead"] = { "filesystem", "deny_read", "list" },
  ["filesystem.denyWrite"] = { "filesystem", "deny_write", "list" },
  ["filesystem.allowGitConfig"] = { "settings", "allow_git_config", "boolean" },
  ["network.allowedDomains"] = { "network", "allowed_domains", "list" },
  ["network.deniedDomains"] = { "network", "denied_domains", "list" },
  ["network.parentProxy"] = { "network", "parent_proxy", "table" },
  ["network.allowUnixSockets"] = { "filesystem", "allow_sockets", "list" },
  ["network.allowAllUnixSockets"] = { "filesystem", "allow_all_sockets", "boolean" },
  ["network.allowSSHAgentSocket"] = { "filesystem", "ssh_agent", "boolean" },
  enabled = { "settings", "enabled", "boolean" },
  sandboxUserShell = { "settings", "sandbox_user_shell", "boolean" },
  permissionPromptTimeoutSeconds = { "settings", "prompt_timeout_seconds", "number" },
}

local EXPECTS = { list = "an array of strings", boolean = "true or false", table = "an object" }

---What these are for works anyway, or they have no meaning here.
-- stylua: ignore
local NOT_NEEDED = {
  ["$schema"] = true, allowBrowserProcess = true, allowPty = true, ignoreViolations = true,
  ["network.allowLocalBinding"] = true, ["network.allowUnauthenticatedSocksProxy"] = true,
  ["network.allowMachLookup"] = true, ["network.sshProxy"] = true,
}

---Keys that pcsh can't honour, with what holds instead.
local NOT_HONOURED = {
  ["filesystem.disabled"] = "the file rules stay on",
  ["network.disabled"] = 'the network rules stay on; "*" allows every public host',
  ["network.httpProxyPort"] = "pcsh filters by itself; set HTTPS_PROXY to go through a proxy",
  ["network.socksProxyPort"] = "pcsh filters by itself",
  ["network.mitmProxy"] = "TLS passes through untouched",
  ["filesystem.denyMandatoryCwdFiles"] = "protected files stay so, and leave no placeholders",
  enableWeakerNestedSandbox = "a sandbox always gets its own /proc",
  enableAccessRequestTool = "a blocked call asks by itself",
  allowProcessSignals = "the host's processes stay out of sight",
  credentials = "list files under denyRead; variables stay out unless they are named",
}

---Puts spaces in place of comments, so that positions still hold.
---@param source string
---@return string
function M.strip_comments(source)
  local parts, done, at = {}, 0, source:find('["/]')
  while at do
    local opening, last = source:sub(at, at + 1), at
    if opening == "//" or opening == "/*" then
      last = opening == "//" and (source:find("[\r\n]", at) or #source + 1) - 1
        or select(2, source:find("*/", at + 2, true))
      if not last then
        break
      end
      parts[#parts + 1] = source:sub(done + 1, at - 1) .. source:sub(at, last):gsub("[^\n]", " ")
      done = last
    elseif opening:sub(1, 1) == '"' then
      last = source:find('["\\]', at + 1)
      while last and source:sub(last, last) == "\\" do
        last = source:find('["\\]', last + 2)
      end
    end
    at = last and source:find('["/]', last + 1)
  end
  return table.concat(parts) .. source:sub(done + 1)
end

---@param file string
---@param source string
---@return table?
---@return pcsh.Failure?
local function parse(file, source)
  if #source > MAX_BYTES then
    return failure("bad_config", "%s is over 1 MB, which no policy needs", file)
  elseif source:find("\0", 1, true) then
    return failure("bad_config", "%s is not UTF-8 (UTF-16, perhaps); save it as UTF-8", file)
  elseif not utf8.len(source) then
    return failure("bad_config", "%s is not UTF-8; save it as UTF-8", file)
  end
  local plain = M.strip_comments(source)
  local document, problem = json.decode(plain)
  if problem then
    local cause, position = problem:match("^(.*) at character (%d+)$")
    local before = plain:sub(1, (tonumber(position) or 1) - 1)
    local at_close = plain:find("^[%]}]", #before + 1)
    cause = at_close and before:find(",%s*$") and "a comma after the last item" or cause or problem
    local line = select(2, before:gsub("\n", "")) + 1
    return failure("bad_config", "%s:%d: not valid JSON: %s; mend the file", file, line, cause)
  elseif type(document) ~= "table" or not plain:find("^[^%[{]*{") then
    return failure("bad_config", "%s:1: the file must hold one JSON object", file)
  end
  return document
end

---@param value any
---@param kind string
local function has_kind(value, kind)
  if kind ~= "list" or type(value) ~= "table" then
    return type(value) == kind
  end
  for key, item in pairs(value) do
    if math.type(key) ~= "integer" or type(item) ~= "string" or item == "" or item:find("%z") then
      return false
    end
  end
  return true
end

---@class pcsh.PiFiles
---@field global? pcsh.Layer
---@field project? pcsh.Layer
---@field displaced table<string, true> the lists for which pi-sandbox's defaults don't apply
---@field settings table
---@field warnings string[]

---@param found pcsh.PiFiles
---@param layer table
---@param key string
---@param value any
---@return string? warning
local function take(found, layer, key, value)
  local rule = RULES[key]
  if rule and has_kind(value, rule[3]) then
    (rule[1] == "settings" and found.settings or layer[rule[1]])[rule[2]] = value
    found.displaced[rule[2]] = true
  elseif rule then
    return ("%s is ignored: it must be %s"):format(key, EXPECTS[rule[3]] or "a number")
  elseif NOT_HONOURED[key] then
    return value and ("%s is ignored: %s"):format(key, NOT_HONOURED[key]) or nil
  elseif not NOT_NEEDED[key] then
    local known = {}
    for name in pairs(RULES) do
      known[#known + 1] = name
    end
    table.sort(known)
    local hint = require("pcsh.suggest").hint(key, known, "the manual's policy page lists the keys")
    return text.format("the key %q is unknown, and is ignored; %s", key, hint)
  end
end

---@param found pcsh.PiFiles
---@param file string
---@param source string
---@return pcsh.Layer?
---@return pcsh.Failure?
local function to_layer(found, file, source)
  local document, refusal = parse(file, source)
  if not document then
    return nil, refusal
  end
  local layer = { source = file, filesystem = {}, network = {} }
  for key, value in pairs(document) do
    local is_section = (key == "filesystem" or key == "network") and type(value) == "table"
    for name, item in pairs(is_section and value or { [key] = value }) do
      local warning = take(found, layer, is_section and key .. "." .. name or name, item)
      found.warnings[#found.warnings + 1] = warning and file .. ": " .. warning
    end
  end
  return layer
end

---@param global_file string
---@param project_file? { path: string, text: string }
---@return pcsh.PiFiles?
---@return pcsh.Failure?
function M.read(global_file, project_file)
  local found = { displaced = {}, settings = {}, warnings = {} }
  local source, problem = files.read(global_file, MAX_BYTES + 1)
  local refusal
  if source then
    found.global, refusal = to_layer(found, global_file, source)
  elseif require("pcsh.host").file_kind(global_file) then
    return failure("bad_config", "cannot read %s", problem)
  end
  if project_file and not refusal then
    found.project, refusal = to_layer(found, project_file.path, project_file.text)
  end
  local last = found.project or found.global
  if last and found.settings.allow_git_config then
    last.filesystem.ask_write = { "!./.git/config" }
  end
  table.sort(found.warnings)
  return not refusal and found or nil, refusal
end

return M
