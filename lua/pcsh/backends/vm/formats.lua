-- The formats of a kernel's files: compression, x86's boot image, and the initial archive.

local M = {}

local PACKERS = { xz = "\xfd7zXZ\0", zstd = "\x28\xb5\x2f\xfd", gzip = "\x1f\x8b" }
local LARGEST = 1 << 30

---@param bytes string
---@return string? program
function M.packer(bytes)
  for program, magic in pairs(PACKERS) do
    if bytes:sub(1, #magic) == magic then
      return program
    end
  end
end

---@param bytes string compressed or not
---@return string? plain
---@return string? problem
function M.unpack(bytes)
  local name = M.packer(bytes)
  local program = name and require("pcsh.programs").find(name)
  if not name then
    return bytes
  elseif not program then
    return nil, ("it is compressed; install %s"):format(name)
  end
  local result, refusal =
    require("pcsh.exec").run({ command = { program, "-dc" }, stdin = bytes, max_output = LARGEST })
  if not result or not result.ok then
    return nil, refusal and refusal.message or ("%s could not unpack it"):format(name)
  end
  return result.stdout
end

---The compressed kernel inside a bzImage.
---@param image string
---@return string?
function M.payload(image)
  local SECTORS, MAGIC, PAYLOAD, SECTOR = 0x1f1, 0x202, 0x248, 512
  if #image < PAYLOAD + 8 or image:sub(MAGIC + 1, MAGIC + 4) ~= "HdrS" then
    return nil
  end
  local offset, size = string.unpack("<I4I4", image, PAYLOAD + 1)
  local start = (image:byte(SECTORS + 1) + 1) * SECTOR + offset
  local payload = image:sub(start + 1, start + size)
  local packer = #payload == size and M.packer(payload)
  -- The plain size follows, and only gzip counts it as its own.
  payload = packer == "gzip" and payload or payload:sub(1, -5)
  return packer and M.packer(payload) and payload or nil
end

---@param text string
local function padded(text)
  return text .. ("\0"):rep(-#text % 4)
end

---A cpio archive of executable files.
---@param entries { name: string, bytes: string }[]
---@return string
function M.archive(entries)
  local HEADER, MODE, parts = "070701" .. ("%08x"):rep(13), tonumber("100755", 8), {}
  local function add(name, bytes)
    local header = HEADER:format(#parts + 1, MODE, 0, 0, 1, 0, #bytes, 0, 0, 0, 0, #name + 1, 0)
    parts[#parts + 1] = padded(header .. name .. "\0") .. padded(bytes)
  end
  for _, entry in ipairs(entries) do
    add(entry.name, entry.bytes)
  end
  add("TRAILER!!!", "")
  return table.concat(parts)
end

return M
