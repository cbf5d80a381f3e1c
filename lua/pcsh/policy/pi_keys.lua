-- The keys of pi-sandbox's sandbox.json.

local M = {}

---Keys that become rules, each with its section, name and type.
M.RULES = {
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
  permissionPromptTimeoutSeconds = { "settings", "prompt_timeout_seconds", "seconds" },
}

---What these are for works anyway, or they have no meaning here.
-- stylua: ignore
M.NOT_NEEDED = {
  ["$schema"] = true, allowBrowserProcess = true, allowPty = true, ignoreViolations = true,
  ["network.allowLocalBinding"] = true, ["network.allowUnauthenticatedSocksProxy"] = true,
  ["network.allowMachLookup"] = true, ["network.sshProxy"] = true,
}

---Keys that pcsh can't honour, with what holds instead.
M.NOT_HONOURED = {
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

---Of those, the ones that ask for something only when they are false.
M.TRUE_BY_DEFAULT = { ["filesystem.denyMandatoryCwdFiles"] = true }

return M
