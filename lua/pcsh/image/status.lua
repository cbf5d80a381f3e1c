-- What this host lacks for images.

local feature = require("pcsh.feature")
local owners = require("pcsh.owners")

---@param takes_no_overlay boolean whether the store's file system was found not to
---@return pcsh.Feature[]
return function(takes_no_overlay)
  local skopeo, refusal = require("pcsh.image.skopeo").program()
  local lack = refusal and refusal.message
    or takes_no_overlay
      and "none can run from this store; " .. require("pcsh.places").data_advice()
  local ids = owners.for_images()
  local how = ids.kind == "root" and "kept as they are" or "kept, by subordinate ids"
  local problem = ids.missing and owners.ONE_ID .. ": " .. ids.missing
  if ids.kind == "subordinate" then
    local _ <close>, unmapped = owners.fork(ids)
    problem = unmapped and unmapped.message
  end
  return {
    feature("images", skopeo and "pulled by " .. skopeo, lack or nil),
    feature("image owners", how, problem),
  }
end
