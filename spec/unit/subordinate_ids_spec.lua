local ids = require("pcsh.subordinate_ids")

describe("subordinate ids", function()
  local names = { ada = true, ["1000"] = true }

  it("are the user's longest range, by name or number, cut to what is of use", function()
    local text = "adam:1:99999\nada:100000:10\n# ada:5:99999\n1000:200000:70000\r\nada:300000:0"
    assert.same({ first = 200000, count = 65535 }, ids.parse(text, names, 65535))
    assert.is_nil(ids.parse("adam:1:9\nada:5:0\nada:x:y", names, 65535))
  end)

  it("count only if this user namespace has them all", function()
    local range = { first = 100000, count = 65535 }
    assert.is_true(ids.is_mapped("         0          0 4294967295\n", range))
    assert.is_true(ids.is_mapped("0 0 120000\n120000 500000 50000\n", range))
    assert.is_false(ids.is_mapped("0 1000 1\n1 100000 65536\n", range))
  end)
end)
