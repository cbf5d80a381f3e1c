local addresses = require("pcsh.net.addresses")
local property = require("support.property")
local uv = require("luv")

local function random_address()
  local groups = {}
  for index = 1, 8 do
    groups[index] = property.pick({ 0, 0, 0, 1, 0xff, math.random(0xffff) })
  end
  return string.pack(">" .. ("I2"):rep(8), table.unpack(groups))
end

describe("an address", function()
  it("has one normal form", function()
    for text, normal in pairs({
      ["1.2.3.4"] = "1.2.3.4",
      ["::ffff:1.2.3.4"] = "1.2.3.4",
      ["::FFFF:102:304"] = "1.2.3.4",
      ["0:0:0:0:0:0:0:1"] = "::1",
      ["::"] = "::",
      ["2001:0DB8:0:0:1:0:0:0"] = "2001:db8:0:0:1::",
      ["1:0:2:3:4:5:6:7"] = "1:0:2:3:4:5:6:7",
    }) do
      assert.equal(normal, addresses.text(addresses.parse(text)))
    end
  end)

  it("is never guessed from something else", function()
    -- stylua: ignore
    for _, text in ipairs({
      "", "1.2.3", "1.2.3.256", "010.1.1.1", "0x7f.0.0.1", "2130706433", "1.2.3.4.5",
      ":", ":::", "1::2::3", "1:2:3:4:5:6:7", "1:2:3:4:5:6:7:8:9", "1:2:3:4::5:6:7:8",
      "12345::", "::g", "1.2.3.4::", "::1.2.3.4:1", "fe80::1%eth0", "::1:",
    }) do
      assert.is_nil(addresses.parse(text), text)
    end
  end)

  it("is read back from our text, by us and by the C library", function()
    property.holds(function()
      local address = random_address()
      local text = addresses.text(address)
      assert.equal(address, addresses.parse(text))
      local theirs = uv.getaddrinfo(text, nil, { numerichost = true })[1].addr
      assert.equal(address, addresses.parse(theirs))
    end)
  end)

  it("is in a range up to the range's last bit", function()
    property.holds(function()
      local address, bit = "\32" .. random_address():sub(2), math.random(9, 128)
      local at = (bit + 7) // 8
      local other = address:sub(1, at - 1)
        .. string.char(address:byte(at) ~ 1 << -bit % 8)
        .. address:sub(at + 1)
      assert.is_true(addresses.holds({ address = address, bits = bit - 1 }, other))
      assert.is_false(addresses.holds({ address = address, bits = bit }, other))
    end)
  end)

  it("is in no range of the other family", function()
    assert.is_false(addresses.holds(addresses.range("::/0"), addresses.parse("1.2.3.4")))
    assert.is_false(addresses.holds(addresses.range("0.0.0.0/0"), addresses.parse("::1")))
  end)

  it("is known for what it is, however it is spelt", function()
    for kind, texts in pairs({
      loopback = "127.0.0.1 127.255.0.9 0.0.0.0 :: ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
      ["link-local"] = "169.254.169.254 fe80::1 febf::1 64:ff9b::169.254.169.254",
      metadata = "100.100.100.200 168.63.129.16 fd00:ec2::254 fd00:c1::a9fe:a9fe fd00:42::42"
        .. " fd00:a9fe:a9fe::1",
      multicast = "224.0.0.251 ff02::1 255.255.255.255",
      private = "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd12::1",
      public = "172.15.255.255 172.32.0.1 203.0.113.1 2001:db8::1 64:ff9b::203.0.113.1",
    }) do
      for text in texts:gmatch("%S+") do
        assert.equal(kind, addresses.kind(addresses.parse(text)), text)
      end
    end
  end)
end)
