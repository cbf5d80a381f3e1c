local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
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

  it("keeps its time, and its owner's, when it is opened for writing and not written", function()
    local cached = files.write(world.home .. "/cache/module", "old\n")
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
