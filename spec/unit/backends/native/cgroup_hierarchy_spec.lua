local hierarchy = require("pcsh.backends.native.cgroup_hierarchy")

local function mount(root, point, kind, options)
  local line = "31 24 0:27 %s %s rw,nosuid shared:9 - %s cgroup %s\n"
  return line:format(root, point, kind, options)
end

local DISK = "24 1 8:1 / / rw,relatime - ext4 /dev/sda1 rw\n"
local UNIFIED = DISK .. mount("/", "/sys/fs/cgroup", "cgroup2", "rw,nsdelegate")

describe("a process's cgroups", function()
  it("are one folder in version 2", function()
    local found = hierarchy.parse("0::/user.slice/app:x.scope\n", UNIFIED)
    assert.same({ unified = "/sys/fs/cgroup/user.slice/app:x.scope" }, found)
    assert.same({ unified = "/sys/fs/cgroup" }, hierarchy.parse("0::/\n", UNIFIED))
  end)

  it("are a folder for each controller in version 1, where cpuset is not cpu", function()
    local mounts = mount("/", "/cg/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")
      .. mount("/", "/cg/cpuset", "cgroup", "rw,cpuset")
      .. mount("/", "/cg/memory", "cgroup", "rw,memory")
    local found = hierarchy.parse("3:cpu,cpuacct:/a\n2:cpuset:/b\n1:memory:/c\n0::/d\n", mounts)
    assert.same({ cpu = "/cg/cpu,cpuacct/a", memory = "/cg/memory/c" }, found)
  end)

  it("start at the mount's own root, as in a container", function()
    local mounts = mount("/docker/1", "/sys/fs/cgroup", "cgroup2", "rw")
    assert.same({ unified = "/sys/fs/cgroup/job" }, hierarchy.parse("0::/docker/1/job\n", mounts))
    assert.same({}, hierarchy.parse("0::/docker/12\n", mounts))
  end)

  it("are found where the mount table has escaped a space or a backslash", function()
    local mounts = mount([[/a\134x2db.scope]], [[/my\040groups]], "cgroup2", "rw")
    local found = hierarchy.parse("0::" .. [[/a\x2db.scope/job]], mounts)
    assert.same({ unified = "/my groups/job" }, found)
  end)

  it("are none when they lie outside the cgroup namespace", function()
    assert.same({}, hierarchy.parse("0::/../../other\n", UNIFIED))
  end)

  it("are none when nothing is mounted", function()
    assert.same({}, hierarchy.parse("0::/\n", DISK))
  end)
end)
