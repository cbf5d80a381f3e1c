-- Where a sandbox's root and its own files come from.

local layout = require("pcsh.backends.native.layout")

local M = {}

---A pulled image. It can't be removed until it is closed.
---@class pcsh.Image
---@field id string
---@field layers string[] folders, the topmost first
---@field env table<string, string>
---@field workdir? string
---@field ids pcsh.Ids whose ids its files have

---@param reference string
---@param _context pcsh.Context
---@return pcsh.Image? image nothing for `host`
---@return pcsh.Failure?
function M.open_image(reference, _context)
  if reference ~= "host" then
    local message = 'cannot use the image %q: "host" is the only image so far'
    return require("pcsh.failure")("unsupported", message, reference)
  end
end

---@param machine pcsh.Machine
---@return pcsh.Site?
---@return pcsh.Failure?
function M.of_machine(machine)
  local record = assert(machine.record)
  return { name = record.name, own = machine.folder, upper = machine.folder, lasting = true }
end

---@param image? pcsh.Image
---@param scratch? pcsh.Scratch
---@return pcsh.Site
function M.ephemeral(image, scratch)
  local upper = scratch and scratch.folder
  return { name = "sandbox", own = layout.STAGE, image = image, upper = upper, lasting = false }
end

return M
