local World = require("support.world")
local disk = require("support.files")
local files = require("pcsh.files")
local host = require("pcsh.host")
local uv = require("luv")

local function mode(path)
  return ("%o"):format(uv.fs_stat(path).mode & 511)
end

describe("pcsh's own files", function()
  local world = World.per_spec()

  it("are read whole, or up to a limit", function()
    local path = disk.write(world.project .. "/a", "one\0two")
    assert.equal("one\0two", files.read(path))
    assert.equal("one", files.read(path, 3))
    assert.equal("", files.read(disk.write(path, ""), 3))
  end)

  it("are named in the problem when they can't be read", function()
    for _, path in ipairs({ world.project .. "/missing", world.project }) do
      local text, problem = files.read(path)
      assert.is_nil(text)
      assert.matches(path, problem, 1, true)
    end
  end)

  it("are replaced in one step, so that a reader keeps the old text whole", function()
    local path = disk.write(world.project .. "/a", "old")
    local reader <close> = assert(io.open(path))
    assert.is_true(files.write_atomically(path, ("new"):rep(100000)))
    assert.equal("old", reader:read("a"))
    assert.equal(("new"):rep(100000), disk.read(path))
    assert.equal("600", mode(path))
    assert.same({ "a" }, disk.list(world.project))
  end)

  it("use up the draft that a killed writer left", function()
    local path = world.project .. "/a"
    disk.write(path .. ".draft", "longer than the new text")
    assert.is_true(files.write_atomically(path, "new"))
    assert.equal("new", disk.read(path))
    assert.same({ "a" }, disk.list(world.project))
  end)

  it("leave no draft behind when they can't be replaced", function()
    local written, problem = files.write_atomically(disk.mkdir(world.project .. "/a"), "new")
    assert.is_nil(written)
    assert.matches("EISDIR", problem)
    assert.same({ "a" }, disk.list(world.project))
  end)

  it("are never made by a write to a control file", function()
    local path = world.project .. "/control"
    local refusal = { nil, path .. ": No such file or directory", "ENOENT" }
    assert.same(refusal, { host.write_control(path, "1") })
    assert.is_true(host.write_control(disk.write(path, ""), "1"))
    assert.equal("1", disk.read(path))
  end)

  it("get private folders, with their parents", function()
    assert.is_true(files.make_folder(world.project .. "/a/b"))
    assert.is_true(files.make_folder(world.project .. "/a/b"))
    assert.same({ "700", "700" }, { mode(world.project .. "/a"), mode(world.project .. "/a/b") })
  end)

  it("take a link to a folder for a folder, but not a file or a dangling link", function()
    assert.is_true(files.make_folder(disk.link(world.project .. "/link", world.home)))
    assert.is_nil(files.make_folder(disk.write(world.project .. "/file", "")))
    assert.is_nil(files.make_folder(disk.link(world.project .. "/dangling", "nowhere")))
  end)

  it("are listed in order, and a missing folder is empty", function()
    for _, name in ipairs({ "b", ".c", "a" }) do
      disk.write(world.project .. "/" .. name, "")
    end
    assert.same({ ".c", "a", "b" }, files.list(world.project))
    assert.same({}, files.list(world.project .. "/missing"))
  end)

  it("are listed, however many, with no memory kept", function()
    for index = 1, 200 do
      disk.write(world.project .. "/" .. index, "")
    end
    local function memory_after(calls)
      for _ = 1, calls do
        assert(#files.list(world.project) == 200)
      end
      collectgarbage()
      collectgarbage()
      return collectgarbage("count")
    end
    local before = memory_after(10)
    assert.is_true(memory_after(500) - before < 50)
  end)

  it("get new names even after a user's script has seeded math.random", function()
    math.randomseed(1)
    local first = files.unique_name()
    math.randomseed(1)
    assert.not_equal(first, files.unique_name())
  end)
end)
