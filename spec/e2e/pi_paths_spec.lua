local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

describe("Pi's file tools take a path as a command does #pi", function()
  local world, in_tmp

  -- First, so that it runs while the world is still open.
  after_each(function()
    world:host({ "rm", "-rf", in_tmp })
  end)

  world = World.per_spec()

  before_each(function()
    in_tmp = ("/tmp/pcsh-spec-%s-%x"):format(world.root:match("%w+$"), uv.hrtime())
  end)

  local function edit(path, old, new)
    return { path = path, edits = { { oldText = old, newText = new } } }
  end

  local function write(pi, path, content)
    local result = pi:tool("write", { path = path, content = content })
    assert.same({ true, {} }, { result.ok, pi.dialogs }, result.text)
  end

  it("and don't write into the project by a link that only the host has", function()
    local main = files.write(world.project .. "/main.c", "main")
    local rc, copied = world.home .. "/.bashrc", world.home .. "/.config/app/rc"
    for _, link in ipairs({ in_tmp, rc, copied }) do
      files.link(link, main)
    end
    files.link(world.home .. "/.vim", world.project)
    local pi = Pi.start(world)
    assert.equal(0, pi:bang("rm ~/.config/app/rc").exitCode)
    for _, path in ipairs({ rc, world.home .. "/.vim/main.c" }) do
      expect.mentions(pi:tool("write", { path = path, content = "" }).text, "is a link", main)
    end
    for _, path in ipairs({ in_tmp, copied }) do
      write(pi, path, "own")
      assert.same({ "main", "own" }, { files.read(main), pi:bang("cat " .. path).output }, path)
    end
  end)

  it("and don't lose a write beneath a link in /tmp to the project", function()
    local main = files.write(world.project .. "/main.c", "main")
    files.link(in_tmp, world.project)
    local pi = Pi.start(world)
    local result = pi:tool("write", { path = in_tmp .. "/main.c", content = "new" })
    expect.mentions(result.text, "is a link", main)
    write(pi, main, "new")
    assert.equal("new", files.read(main))
  end)

  it("and advise a grant that works for a file in a new folder, in the weaker mode too", function()
    require("support.config").user(world, "pcsh.policy({ weaker_isolation = true })")
    local file = world.home .. "/new/deep/file"
    local pi = Pi.start(world, { via = { uv.cwd() .. "/build/outer-filter", "listener" } })
    local refused = pi:tool("write", { path = file, content = "text" }).text
    expect.success(world:pcsh({ "allow", "write", refused:match("`pcsh allow write (.-)`") }))
    assert.is_true(pi:tool("write", { path = file, content = "text" }).ok)
    assert.equal("text", files.read(file))
  end)

  it("and read the sandbox's own file where the host has a link", function()
    files.link(in_tmp, files.write(world.project .. "/main.c", "main"))
    local pi = Pi.start(world)
    pi:bang("printf own >" .. in_tmp)
    assert.equal("own", pi:tool("read", { path = in_tmp }).text)
  end)

  it("and write through a link in home that is granted, or is the user's folder", function()
    local real = files.write(world.home .. "/dotfiles/vimrc", "old")
    files.link(world.home .. "/.vimrc", real)
    files.link(world.home .. "/work", world.project)
    local pi = Pi.start(world)
    for _, answer in ipairs({ "session", "unasked" }) do
      assert.is_true(pi:tool("write", { path = "~/.vimrc", content = answer }, answer).ok)
      assert.same({ answer, answer == "session" and 1 or 0 }, { files.read(real), #pi.dialogs })
    end
    write(pi, "~/work/new", "new")
    assert.equal("new", files.read(world.project .. "/new"))
  end)

  it("and don't write through a protected link", function()
    local real = files.write(world.project .. "/conf/local", "A=1")
    files.link(world.project .. "/.env.local", "conf/local")
    files.link(world.project .. "/.env", files.write(world.home .. "/secrets/env", "A=1"))
    files.link(world.project .. "/plain", "conf/../conf/local")
    files.link(world.project .. "/loop", "loop")
    local pi = Pi.start(world)
    expect.mentions(pi:bang("ln -s $PWD/.env.local /tmp/via; echo >/tmp/via").output, "blocked")
    for _, path in ipairs({ ".env.local", "/tmp/via", ".env" }) do
      expect.mentions(pi:tool("write", { path = path, content = "" }).text, "deny_write .env")
      expect.mentions(pi:tool("edit", edit(path, "1", "2")).text, "deny_write .env")
      assert.same({}, pi.dialogs)
    end
    assert.equal("A=1", pi:tool("read", { path = ".env.local" }).text)
    write(pi, "plain", "A=3")
    assert.equal("A=3", files.read(real))
    expect.mentions(pi:tool("read", { path = "loop" }).text, "too many links")
  end)

  it("and ask for a folder in /tmp that only stands in for the host's", function()
    local granted = files.write(in_tmp .. "/a.txt", "needle\n")
    files.write(in_tmp .. "/b.txt", "needle\n")
    local pi = Pi.start(world, { flags = Pi.ALL_TOOLS })
    assert.is_true(pi:tool("read", { path = granted }, "session").ok)
    for tool, pattern in pairs({ grep = "needle", find = "*.txt", ls = "" }) do
      expect.mentions(pi:tool(tool, { path = in_tmp, pattern = pattern }, "Deny").text, "blocked")
      expect.mentions(pi.dialogs[1].title, in_tmp .. " and all in it")
    end
    assert.equal("a.txt\nb.txt", pi:tool("ls", { path = in_tmp }, "session").text)
  end)

  it("and know the sandbox's own where the host has the same name", function()
    local token = files.write(world.home .. "/.npmrc", "token")
    files.write(in_tmp .. "/old.txt", "host's")
    files.write(world.home .. "/.ssh/id", "key")
    files.mkdir(world.home .. "/notes")
    local pi = Pi.start(world, { flags = Pi.ALL_TOOLS })
    assert.is_false(pi:tool("read", { path = token }, "Deny").ok)
    local script = "mkdir %s ~/.ssh ~/notes && echo >%s/by-bash && printf own >~/.npmrc"
    assert.same({ 0, {} }, { pi:bang(script:format(in_tmp, in_tmp)).exitCode, pi.dialogs })

    write(pi, in_tmp .. "/new.txt", "new")
    write(pi, in_tmp .. "/old.txt", "own")
    assert.equal("by-bash\nnew.txt\nold.txt", pi:tool("ls", { path = in_tmp }).text)
    assert.equal("own", pi:tool("read", { path = token }).text)
    assert.is_true(pi:tool("edit", edit(token, "own", "edited")).ok)
    write(pi, "~/.ssh/new", "own")
    expect.mentions(pi:tool("write", { path = "~/.ssh/id", content = "" }, "Deny").text, "blocked")
    assert.equal("new", pi:tool("ls", { path = "~/.ssh" }).text)
    assert.equal("editedown", pi:bang("cat ~/.npmrc ~/.ssh/new").output)
    assert.same({ "token", { "old.txt" } }, { files.read(token), files.list(in_tmp) })
    assert.equal("key", files.read(world.home .. "/.ssh/id"))
    expect.mentions(pi:tool("write", { path = "~/notes/a", content = "" }, "Deny").text, "blocked")
  end)
end)
