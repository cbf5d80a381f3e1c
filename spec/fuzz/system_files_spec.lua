local World = require("support.world")
local files = require("support.files")
local formats = require("pcsh.backends.vm.formats")
local ids = require("pcsh.subordinate_ids")
local modules = require("pcsh.backends.vm.modules")
local mutate = require("fuzz.mutate")
local property = require("support.property")

local check = mutate.check

describe("under fuzzing,", function()
  local world = World.per_spec()

  it("/etc/subuid gives the longest range on a line of the user's, of ids that exist", function()
    local samples = {
      "ada:100000:65536\n",
      "adam:1:99999\nada:100000:10\n# ada:5:99999\n1000:200000:70000\r\nada:300000:0",
      "bob:1000:5\n1000:4294901760:65535\nada:7:3",
    }
    local names, most, every_id = { ada = true, ["1000"] = true }, 65535, "0 0 4294967295\n"
    -- Field by field, and in floats, which don't wrap around.
    local function longest(text)
      local best
      for line in text:gmatch("[^\n]+") do
        local fields = {}
        for field in (line:gsub("\r$", "") .. ":"):gmatch("(.-):") do
          fields[#fields + 1] = fields[1] and field:find("^%d+$") and field + 0.0 or field
        end
        local name, first, count = table.unpack(fields)
        count = names[name] and math.type(first) and math.type(count) and math.min(count, most)
        if count and first + count < 2 ^ 32 and count > (best and best.count or 0) then
          best = { first = first, count = count }
        end
      end
      return best
    end
    mutate.fuzz("/etc/subuid", samples, function(text)
      local range = ids.parse(text, names, most)
      check(not range or ids.is_mapped(every_id, range), "no namespace has those ids")
      check(mutate.same(range, longest(text)), "it is not the user's longest range")
      return range
    end)
  end)

  it("a bzImage gives the whole of the packed kernel that its header names, or none", function()
    local MAGICS = { "\xfd7zXZ\0", "\x28\xb5\x2f\xfd", "\x1f\x8b", "\x02\x21\x4c\x18" }
    local function near(number)
      local others = { 0, 0xffffffff, math.max(number + math.random(-8, 8), 0) }
      return math.random(4) == 1 and property.pick(others) or number
    end
    local start, size
    local function image()
      local sectors, gap = math.random(1, 3), math.random(0, 9)
      local packed = mutate.one_of({ property.pick(MAGICS) .. "kernel" }) .. "size"
      local told_sectors, offset = near(sectors) & 0xff, near(gap)
      start, size = (told_sectors + 1) * 512 + offset, near(#packed)
      local header = ("c497 B c16 c70 <I4 I4"):pack("", told_sectors, "", "HdrS", offset, size)
      local place = (sectors + 1) * 512 + gap
      local whole = header .. ("\0"):rep(place - #header) .. packed .. property.bytes()
      return whole:sub(1, math.random(8) == 1 and math.random(0, #whole) or near(#whole))
    end
    mutate.fuzz("a kernel's boot image", image, function(bytes)
      local payload, named = formats.payload(bytes), bytes:sub(start + 1, start + size)
      local wanted = formats.packer(named) == "gzip" and named or named:sub(1, -5)
      local is_there = #named == size and formats.packer(wanted)
      check(payload == (is_there and wanted or nil), "it is not what the header names")
      return payload
    end)
  end)

  it("a kernel's modules are refused, or each is given once, after those that it needs", function()
    local HEAD, SIGNED = "\127ELF\0vermagic=6\0", "~Module signature appended~\n"
    local ORDER = "fs/9p.ko\nfs/net-fs.ko\nnet/virtio_net.ko\n"
    local NETFS, NET = HEAD .. "netfs\0", HEAD .. "net\0depends=net_fs\0"
    local body = HEAD .. "9p\0depends=net-fs,virtio_net,9p\0.BTF\0"
    local samples = { body, body .. "sig" .. (">I8I4"):pack(0, 3) .. SIGNED }
    local folder, order, module = world.root, nil, nil
    files.write(folder .. "/fs/net-fs.ko", NETFS)
    files.write(folder .. "/net/virtio_net.ko", NET)
    -- Writing over a file makes some file systems wait for the disk.
    local function replace(name, bytes)
      os.remove(folder .. name)
      return files.write(folder .. name, bytes) and bytes
    end
    local function tree()
      order = replace("/modules.order", math.random(2) == 1 and mutate.one_of({ ORDER }) or ORDER)
      module = replace("/fs/9p.ko", mutate.one_of(samples))
      return order .. module
    end
    mutate.fuzz("a kernel's modules", tree, function()
      local signed, problem = modules.read(folder, formats.unpack, true)
      if not signed then
        mutate.expect_line(problem)
        return false
      end
      local plain, places = modules.read(folder, formats.unpack, false), {}
      for index, bytes in ipairs(signed) do
        check(bytes == module or bytes == NETFS or bytes == NET, "a signed module was changed")
        check(not places[bytes], "a module is given twice")
        places[bytes] = index
        local stripped = plain[index]
        check(stripped:find("^\127ELF"), "what is left without its signature is no module")
        check(#stripped == #bytes or bytes:sub(-#SIGNED) == SIGNED, "an unsigned module was cut")
        local renamed = bytes:sub(1, #stripped):gsub("\0%.BTF\0", "\0.BT-\0")
        check(stripped == renamed, "a module was changed")
      end
      check((places[NETFS] or 0) < (places[NET] or math.huge), "a module comes before its need")
      if order == ORDER and module:find(body, 1, true) == 1 then
        check(places[NET] < places[module], "9p comes before what it needs")
      end
      return true
    end)
  end)
end)
