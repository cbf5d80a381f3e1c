local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local poll = require("support.poll")
local uv = require("luv")

local WRITES = {
  ["echo new >>lib/module"] = "old\nnew\n",
  ["echo new >lib/module"] = "new\n",
  ["echo new 1<>lib/module"] = "new\n",
  ["python3 -ISc 'import os; os.truncate(\"lib/module\", 1)'"] = "o",
  ["exec 3<lib/module; echo new >/proc/self/fd/3"] = "new\n",
  ["ln lib/module twin && echo new >>twin && cp twin last && mv last lib/module"] = "old\nnew\n",
  ["chmod 555 lib && echo new >>lib/module && chmod 755 lib"] = "old\nnew\n",
}

describe("a file in the project with a hard link", function()
  local world = World.per_spec()

  local function link(existing, name)
    local path = world.project .. "/" .. name
    files.mkdir(path:match("^(.*)/"))
    assert(uv.fs_link(existing, path))
    return path
  end

  for script, result in pairs(WRITES) do
    it("to a cache elsewhere is copied first by `" .. script .. "` #root", function()
      local cached = files.write(world.home .. "/cache/module", "old\n", "750")
      local module = link(cached, "lib/module")
      expect.success(world:sh(script))
      assert.same({ "old\n", result }, { files.read(cached), files.read(module) })
      assert.equal(uv.fs_stat(cached).mode, uv.fs_stat(module).mode)
      assert.same({ "module" }, files.list(world.project .. "/lib"))
    end)

    it("in the project alone stays one file with `" .. script .. "`", function()
      local other = files.write(world.project .. "/a/b/other", "old\n")
      link(other, "lib/module")
      expect.success(world:sh(script))
      assert.equal(result, files.read(other))
    end)
  end

  it("is left as it is by a read, and by a write that its mode refuses", function()
    local cached = files.write(world.home .. "/cache/module", "old\n", "444")
    link(cached, "module")
    assert.equal("old\n", expect.failure(world:sh("cat module; echo new >>module")).stdout)
    assert.equal(2, uv.fs_stat(cached).nlink)
  end)

  it("keeps its time and its owner when it is opened and not written #root", function()
    local cached = files.write(world.home .. "/cache/module", "old\n", "666")
    if uv.getuid() == 0 then
      assert(uv.fs_chown(cached, 1234, 1234))
    end
    assert(uv.fs_utime(cached, 1e9, 1e9))
    local module = link(cached, "module")
    local on = require("support.images").busybox(world.root .. "/image").target
    expect.success(world:sh(": >>module", { on = on }))
    local before, after = uv.fs_stat(cached), uv.fs_stat(module)
    assert.same(
      { 1, 1e9, before.uid, before.gid },
      { after.nlink, after.mtime.sec, after.uid, after.gid }
    )
  end)

  it("is not copied while the host writes it", function()
    local cached = files.write(world.home .. "/cache/db", "old\n")
    link(cached, "db")
    local writer = assert(io.open(cached, "a"))
    expect.mentions(expect.failure(world:sh("echo new >>db")).stderr, "busy")
    writer:close()
    assert.equal(2, uv.fs_stat(cached).nlink)
    expect.success(world:sh("echo new >>db"))
  end)

  it("is counted once, though its folder is mounted twice in the project", function()
    local cached = files.write(world.home .. "/cache/module", "old\n")
    link(cached, "a/module")
    files.mkdir(world.project .. "/b")
    local via = require("support.hosts").after("mount --no-mtab --bind a b")
    expect.success(world:sh("echo new >>b/module", { via = via }))
    assert.equal("old\nnew\n", files.read(world.project .. "/a/module"))
    assert.equal("old\n", files.read(cached))
  end)

  it("keeps its holes in the copy", function()
    local cached = files.write(world.home .. "/cache/disk", "start")
    local file = assert(uv.fs_open(cached, "r+", 0))
    assert(uv.fs_write(file, "middle", 1 << 24) and uv.fs_ftruncate(file, 1 << 25))
    uv.fs_close(file)
    local disk = link(cached, "disk")
    expect.success(world:sh("printf end >>disk"))
    assert.is_true(files.read(cached) .. "end" == files.read(disk))
    assert.is_true(uv.fs_stat(disk).blocks * 512 < 1 << 20)
  end)

  for way, save in pairs({
    ["by a new file"] = function(path)
      assert(uv.fs_rename(files.write(world.home .. "/saved", "saved\n"), path))
    end,
    ["in place"] = function(path)
      files.write(path, "saved\n")
    end,
  }) do
    it("is not the old text if the host saves it " .. way .. " during the copy", function()
      local module = link(files.write(world.home .. "/cache/big", ("old\n"):rep(1 << 24)), "module")
      local run = world:spawn(world:run_argv({ "sh", "-c", "echo new >>module" }))
      repeat
        uv.run("nowait")
      until run.exit or files.list(world.project)[2]
      save(module)
      run:wait()
      assert.equal("saved\n", files.read(module):sub(1, 6))
      assert.is_true(uv.fs_stat(module).size <= #"saved\nnew\n")
      assert.same({ "module" }, files.list(world.project))
    end)
  end

  it("gives the copy none of its folder's default ACL", function()
    link(files.write(world.home .. "/cache/module", "old\n", "640"), "lib/module")
    local script = [[
import os, struct
NOBODY = 0xFFFFFFFF
entries = [(1, 7, NOBODY), (2, 7, os.getuid()), (4, 5, NOBODY), (16, 7, NOBODY), (32, 0, NOBODY)]
acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
os.setxattr("lib", "system.posix_acl_default", acl)
for path in "lib/module", "lib/new":
    open(path, "a").close()
    print("system.posix_acl_access" in os.listxattr(path))]]
    expect.output("False\nTrue\n", world:run({ "python3", "-ISc", script }))
  end)

  it("keeps its name while another run may be counting the names", function()
    local module = link(files.write(world.home .. "/cache/module", "old\n"), "module")
    local holding = { "flock", "--shared", files.mkdir(world.state), "sh", "-c", "echo held; cat" }
    local holder = world:spawn(holding, { stdin = true })
    holder:await_output("held")
    local run = world:spawn(world:run_argv({ "sh", "-c", "touch made plain && rm plain module" }))
    local waiting = "%-> FLOCK +ADVISORY +WRITE [^\n]*:" .. uv.fs_stat(world.state).ino .. " "
    poll.until_true("the removal to wait", function()
      return files.read("/proc/locks"):find(waiting)
    end)
    assert.same({ "made", "module" }, files.list(world.project))
    holder:finish_input("")
    expect.success(run:wait())
    assert.is_false(files.exists(module))
  end)

  it("is no way to write a protected or a hidden file", function()
    policy.rules(world, { deny_read = { "vault" } })
    for _, name in ipairs({ ".env", "vault/key" }) do
      local guarded = files.write(world.project .. "/" .. name, "old\n")
      local copy = link(guarded, "copy")
      expect.success(world:sh("echo new >copy"))
      assert.same({ "old\n", "new\n" }, { files.read(guarded), files.read(copy) })
      os.remove(copy)
    end
  end)

  it("loses no line when runs add to it at once", function()
    local cached = files.write(world.home .. "/cache/log", ("old\n"):rep(1 << 18))
    local log, runs = link(cached, "log"), {}
    for index = 1, 6 do
      runs[index] = world:spawn(world:run_argv({ "sh", "-c", "echo new >>log" }))
    end
    for _, run in ipairs(runs) do
      expect.success(run:wait())
    end
    assert.equal(4 << 18, #files.read(cached))
    assert.equal(("new\n"):rep(6), files.read(log):sub((4 << 18) + 1))
  end)
end)
