local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local function pages()
  local paths = { "README.md" }
  for _, name in ipairs(files.list("docs")) do
    paths[#paths + 1] = name:find("%.md$") and "docs/" .. name or nil
  end
  return paths
end

local function code_blocks(page, language)
  return files.read(page):gmatch("\n```" .. language .. "\n(.-\n)```")
end

describe("the manual", function()
  local world = World.per_spec()

  it("has a transcript in the README that is what pcsh really says", function()
    local env = { PATH = uv.cwd() .. "/build:" .. world.env.PATH }
    files.write(world.home .. "/.ssh/id_ed25519", "")
    local transcript, replayed = code_blocks("README.md", "console")(), {}
    for line in transcript:gmatch("%f[^\n%z]%$ ([^\n]+)") do
      local said = world:host({ "sh", "-c", "exec 2>&1; " .. line }, { env = env }).stdout
      replayed[#replayed + 1] = "$ " .. line .. "\n" .. said
    end
    local project = world.project:gsub("%p", "%%%0")
    assert.equal(transcript, (table.concat(replayed):gsub(project, "/home/me/app")))
  end)

  it("shows only commands and flags that pcsh has", function()
    local help, checked = {}, 0
    for _, page in ipairs(pages()) do
      for block in code_blocks(page, "sh") do
        for name, rest in block:gmatch("%f[^\n%z]pcsh (%l+)([^\n#]*)") do
          help[name] = help[name] or expect.success(world:pcsh({ "help", name }))
          local own = name == "do" and "" or rest:gsub(" %-%- .*", "")
          for flag in own:gmatch(" (%-%-[%l-]+)") do
            expect.mentions(help[name], flag)
          end
          checked = checked + 1
        end
      end
    end
    assert.is_true(checked > 10)
  end)

  it("has config examples that load", function()
    local checked = 0
    for _, page in ipairs(pages()) do
      for block in code_blocks(page, "lua") do
        assert(load(block, page))
        if block:find("%f[^\n%z]pcsh%.%l+%(") and not block:find("%f[^\n%z]pcsh%.run") then
          files.write(world.project .. "/pcsh.lua", 'local pcsh = require("pcsh")\n' .. block)
          expect.exit(0, world:pcsh({ "trust" }))
          expect.exit(0, world:pcsh({ "do" }))
          checked = checked + 1
        end
      end
    end
    assert.is_true(checked > 3)
  end)

  it("links only to files that exist", function()
    for _, page in ipairs(pages()) do
      for target in files.read(page):gmatch("%]%(([%w./_-]+)[#)]") do
        local path = (page:match("^.*/") or "") .. target
        assert(files.exists(path), page .. " links to " .. target)
      end
    end
  end)
end)
