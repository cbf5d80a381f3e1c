-- The commands that mishaps befall. Each sets itself up in a scene, and returns:
--   args     for pcsh
--   machine  the one that it is about, if that exists already
--   check    takes its result, which may be any failure, and shows that it is whole or undone
local Scene = require("stress.scene")
local assert = require("luassert")
local files = require("support.files")
local property = require("support.property")

local operations = { NAMES = { "create", "pull", "run", "stop", "remove", "allow" } }

local function any_image(scene)
  return property.pick({ "host", scene.image.reference })
end

function operations.create(scene)
  local name, size = scene:unique("new"), property.pick({ {}, { "--size", "small" } })
  local args = { "create", any_image(scene), name, table.unpack(size) }
  local function check(result)
    if result.code ~= 0 and not scene:machine(name) then
      scene:must(table.unpack(args))
    end
    scene:expect_working(name)
    scene:must("remove", name, "--force")
  end
  return { args = args, check = check }
end

function operations.pull(scene)
  local reference = property.pick({ scene.to_pull.reference, scene.in_registry })
  local function check(result)
    -- The run would pull what is missing.
    if result.code == 0 then
      assert.truthy(scene:must("image", "list"):find(reference, 1, true))
    end
    local script = "cat /motd; wc -c </large"
    local said = scene:must("run", "--image", reference, "--", "sh", "-c", script)
    assert.equal("pulled50000\n", said)
    scene:must("image", "remove", reference)
  end
  return { args = { "image", "pull", reference }, check = check }
end

function operations.run(scene)
  local machine, name = property.pick(Scene.MACHINES), scene:unique("file")
  local target = math.random(3) == 1 and { "--image", any_image(scene) } or { machine }
  local script = 'echo "$1" | cat >~/"$1"; cat ~/"$1" >"$1"'
  local args = { "run", table.unpack(target) }
  table.move({ "--", "sh", "-ec", script, "sh", name }, 1, 6, #args + 1, args)
  if math.random(3) == 1 then
    scene:must("stop", machine)
  end
  local function check(result)
    if result.code == 0 then
      assert.equal(name .. "\n", files.read(scene.world.project .. "/" .. name))
    end
    if result.code == 0 and target[1] == machine then
      assert.equal(name .. "\n", scene:sh(machine, 'cat ~/"$1"', name))
    end
  end
  return { args = args, machine = target[1] == machine and machine or nil, check = check }
end

function operations.stop(scene)
  local machine = property.pick(Scene.MACHINES)
  local function check(result)
    if result.code ~= 0 then
      scene:must("stop", machine)
    end
    assert.equal("stopped", scene:machine(machine).status)
  end
  return { args = { "stop", machine }, machine = machine, check = check }
end

function operations.remove(scene)
  local name = scene:unique("old")
  scene:create(name, any_image(scene))
  local function check(result)
    if result.code ~= 0 and scene:machine(name) then
      scene:expect_files(name)
      scene:must("remove", name, "--force")
    end
    assert.is_nil(scene:machine(name))
  end
  return { args = { "remove", name, "--force" }, machine = name, check = check }
end

function operations.allow(scene)
  local grant = scene:new_grant("write", math.random(2) == 1)
  local args = { "allow", table.unpack(grant.args) }
  local function check(result)
    if result.code ~= 0 then
      scene:must(table.unpack(args))
    end
    scene:sh("on-host", 'echo written >"$1/file"', grant.target)
    table.insert(scene.grants, grant)
    -- Every grant is a mount in each later run, so only the scene's two and the newest are kept.
    if #scene.grants > 8 then
      scene:must("revoke", table.unpack(table.remove(scene.grants, 3).args))
    end
  end
  return { args = args, check = check }
end

return operations
