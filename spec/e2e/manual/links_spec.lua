local files = require("support.files")
local manual = require("support.manual")

describe("the manual", function()
  it("links only to files that exist", function()
    for _, page in ipairs(manual.pages()) do
      for target in files.read(page):gmatch("%]%(([%w./_-]+)[#)]") do
        local path = (page:match("^.*/") or "") .. target
        assert(files.exists(path), page .. " links to " .. target)
      end
    end
  end)
end)
