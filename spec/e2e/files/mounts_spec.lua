local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")

describe("a mount beneath the project", function()
  local world = World.per_spec()

  it("is written like the rest of it", function()
    local via = hosts.after("mkdir data; mount -n -t tmpfs none data; echo old >data/file")
    local script = "cd data && echo new >>file && mkdir a && mv file a && cat a/file"
    expect.output("old\nnew\n", world:sh(script, { via = via }))
  end)

  it("is not written if it is a chroot's /proc", function()
    local via = hosts.after("mkdir -p rootfs/proc; mount -n --rbind /proc rootfs/proc")
    local script = "for file in rootfs/proc/[0-9]*/comm; do (: 1<>$file) 2>&- && exit; done; exit 1"
    expect.success(world:host({ "sh", "-c", script }, { via = via }))
    expect.exit(1, world:sh(script, { via = via }))
  end)

  it("is not written if the host has made it since the run began", function()
    files.mkdir(world.project .. "/late")
    local meanwhile = [[
      mount --make-rshared /
      (until [ -e up ]; do sleep 0.01; done; mount -n -t tmpfs none late; touch mounted
       until [ -e tried ]; do sleep 0.01; done; echo "found: $(ls late)" >list; mv list found) &]]
    local script = [[
      touch late/early up; until [ -e mounted ]; do sleep 0.01; done
      touch late/plain "late/x (deleted)" 2>&-; touch tried
      until [ -e found ]; do sleep 0.01; done; cat found]]
    expect.output("found: \n", world:sh(script, { via = hosts.after(meanwhile) }))
    assert.same({ "early" }, files.list(world.project .. "/late"))
  end)
end)
