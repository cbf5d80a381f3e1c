-- An image in a file is the same one from whichever folder pcsh runs.

---@param image string
---@param base? string the current folder by default
---@return string
return function(image, base)
  if not image:find("^oci[:-]") and not image:find("^docker%-archive:") then
    return image
  end
  local reference = require("pcsh.image.reference").parse(image, base)
  return reference and reference.form and reference.name or image
end
