-- Which images this host can run.

local M = {}

-- stylua: ignore
local ARCHITECTURES = {
  x86_64 = "amd64", aarch64 = "arm64", i686 = "386", armv7l = "arm", loongarch64 = "loong64",
}
local ALSO_RUNS = { amd64 = "386" }
local BASELINES = { amd64 = "v1", arm64 = "v8" }

---This host's, as images spell it.
---@return string
function M.architecture()
  local machine = require("luv").os_uname().machine
  return ARCHITECTURES[machine] or machine
end

---@param config table
---@return string? platform the image's, if this host can't run it
function M.foreign(config)
  local architecture = M.architecture()
  local system = config.os ~= "" and config.os or "linux"
  local built = config.architecture ~= "" and config.architecture or architecture
  built = ARCHITECTURES[built] or built
  local runs = system == "linux" and (built == architecture or built == ALSO_RUNS[architecture])
  return not runs and ("%s/%s"):format(system, built) or nil
end

---@param platform table of an entry in an index
---@return string such as "linux/amd64/v3", with no variant for the plain build
function M.spell(platform)
  local variant = platform.variant or ""
  local is_plain = variant == "" or variant == BASELINES[platform.architecture]
  return ("%s/%s%s"):format(
    platform.os,
    platform.architecture,
    is_plain and "" or "/" .. tostring(variant)
  )
end

---A later variant may need more than this processor has.
---@return string[] platforms as `spell` gives them, the best first
function M.preferred()
  local plain = "linux/" .. M.architecture()
  return { plain, plain .. "/v2", plain .. "/v3", plain .. "/v4" }
end

return M
