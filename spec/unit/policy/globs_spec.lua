local World = require("support.world")
local files = require("support.files")
local globs = require("pcsh.policy.globs")
local host = require("pcsh.host")
local property = require("support.property")

local function matches(lines, root, path, kind)
  local words = { "deny" }
  for _, line in ipairs(lines) do
    words[#words + 1] = globs.compile(line, root)
  end
  return host.match_rules(words, root .. "/" .. path, kind) ~= nil
end

describe("write patterns", function()
  local world = World.per_spec()

  local FOLDERS = { "", "a/", "b.c/", "a/a/", "a/b.c/", "b.c/a/a/", "a b/" }
  local NAMES = { "ab", "b", "a.c", ".c", "*", "é" }
  -- stylua: ignore
  local PARTS = {
    "a", "b", "b.c", "a b", "*", "**", "?", "*.c", "a*", "**.c", "[ab]", "[!a]*", "\\*", ".*",
  }

  local function any_line()
    local parts = property.list(2, function()
      return property.pick(PARTS)
    end)
    parts[#parts + 1] = property.pick(PARTS)
    local start = property.pick({ "", "", "", "./", "!", "!./" })
    return start .. table.concat(parts, "/") .. property.pick({ "", "", "", "/", "  " })
  end

  it("match what git's .gitignore does", function()
    local root, paths = files.mkdir(world.home .. "/odd [name]*"), {}
    for _, folder in ipairs(FOLDERS) do
      paths[#paths + 1] = folder:match("(.+)/")
      for _, name in ipairs(NAMES) do
        paths[#paths + 1] = folder .. name
        files.write(root .. "/" .. folder .. name, "")
      end
    end
    world:git({ "init", "-q" }, { cwd = root })
    local input = "./" .. table.concat(paths, "\0./") .. "\0"
    property.holds(function()
      local lines = property.list(4, any_line)
      local text = ("\n" .. table.concat(lines, "\n")):gsub("(\n!?)%./", "%1/")
      files.write(root .. "/.git/info/exclude", text .. "\n")
      local check = { "git", "check-ignore", "-z", "--stdin" }
      local ignored = "\0" .. world:host(check, { cwd = root, stdin = input }).stdout
      for _, path in ipairs(paths) do
        local by_git = ignored:find("\0./" .. path .. "\0", 1, true) ~= nil
        local kind = host.file_kind(root .. "/" .. path)
        assert.equal(by_git, matches(lines, root, path, kind), path .. " against" .. text)
      end
    end, 300)
  end)

  it("spare dependency folders, unless they hold a slash", function()
    assert.is_false(matches({ "*.pem" }, "/p", "a/node_modules/b/c.pem"))
    assert.is_true(matches({ "*.pem" }, "/p", "a/node_module/c.pem"))
    assert.is_true(matches({ "*.pem" }, "/p", "node_modules!site-packages/c.pem"))
    assert.is_true(matches({ "**/*.pem" }, "/p", "a/site-packages/c.pem"))
    assert.is_true(matches({ "*.pem" }, "/node_modules/p", "c.pem"))
  end)

  it("match a link that would stand in for a folder on their way", function()
    assert.is_true(matches({ "a/b/c" }, "/p", "a/b", "link"))
    assert.is_false(matches({ "a/b/c" }, "/p", "a/b", "folder"))
  end)

  it("take no time to speak of, however many wildcards they have", function()
    local started = os.clock()
    assert.is_false(matches({ ("**/a/"):rep(25) .. "b" }, "/p", ("a/"):rep(1500) .. "c"))
    assert.is_true(os.clock() - started < 1)
  end)
end)

describe("a read rule", function()
  it("needs a search only with ** before its end", function()
    for rule, needs in pairs({
      ["**/a"] = true,
      ["~/a/**/b"] = true,
      ["a/**"] = false,
      ["a**/b"] = false,
      ["a/**/"] = false,
    }) do
      assert.equal(needs, globs.needs_search(rule), rule)
    end
  end)
end)
