local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local uv = require("luv")

describe("Pi's file tools #pi", function()
  local world = World.per_spec()

  local PNG = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\8\6\0\0\0\x1f\x15\xc4\x89\0\0\0\rIDAT"
    .. "x\xdac\xf8\xcf\xc0\xf0\x1f\0\5\0\1\xffV\xc7/\r\0\0\0\0IEND\xaeB`\x82"

  local function edit(path, old, new)
    return { "edit", { path = path, edits = { { oldText = old, newText = new } } } }
  end

  local function sorted_lines(text)
    local lines = {}
    for line in text:gmatch("[^\n]+") do
      lines[#lines + 1] = line
    end
    table.sort(lines)
    return lines
  end

  it("give what Pi's own give, inside the project", function()
    local function run(flags)
      expect.success(world:host({ "rm", "-rf", "src", ".git" }))
      world:git({ "init", "--quiet" })
      files.write(world.project .. "/.gitignore", "ignored.txt\n")
      files.write(world.project .. "/src/ignored.txt", "needle\n")
      files.write(world.project .. "/src/crlf.txt", "\u{FEFF}one\r\ntwo needle\r\nthree\r\n")
      files.write(world.project .. "/src/latin.txt", "caf\xE9 needle\n")
      files.write(world.project .. "/src/-odd name/.Dot.TXT", "NEEDLE a.c\n")
      files.write(world.project .. "/src/picture", PNG)
      files.write(world.project .. "/src/語", '\0\r\x7f\x85\u{2028}\\/"\xFF\n')
      return (
        Pi.run(world, {
          {
            "write",
            { path = "src/new/deep/é '$x'.md", content = "a\0b\n€" .. ("x"):rep(70000) },
          },
          { "read", { path = "src/new/deep/é '$x'.md" } },
          edit("src/crlf.txt", "two", "2"),
          { "bash", { command = "od -c src/crlf.txt" } },
          { "read", { path = "@src/crlf.txt", offset = 2, limit = 1 } },
          { "read", { path = "src/latin.txt" } },
          { "read", { path = "src/picture" } },
          { "read", { path = "src/語" } },
          { "ls", { path = "src" } },
          { "ls", { path = "src/-odd name" } },
          { "ls", { path = "src/crlf.txt" } },
          { "ls", { path = "missing" } },
          { "grep", { pattern = "needle" } },
          { "grep", { pattern = "needle", path = "src/crlf.txt", context = 1 } },
          { "grep", { pattern = "needle", ignoreCase = true, glob = "*.TXT" } },
          { "grep", { pattern = "a.c", literal = true, path = "~/project/src" } },
          { "grep", { pattern = "--absent" } },
          { "grep", { pattern = "=needle" } },
          { "grep", { pattern = "(" } },
          { "grep", { pattern = "x", path = "missing" } },
          { "find", { pattern = "*.txt" } },
          { "find", { pattern = "./src/**/deep" } },
          { "find", { pattern = "*.none", path = "src" } },
        }, { flags = World.join(Pi.ALL_TOOLS, flags) })
      )
    end
    local confined, own = run({}), run({ "--no-sandbox" })
    for index, result in ipairs(own) do
      local function seen(given)
        return { index, given.ok, sorted_lines(given.text), given.content[2] }
      end
      assert.same(seen(result), seen(confined[index]))
    end
    assert.equal("image/png", confined[7].content[2].mimeType)
  end)

  it("find a pasted image, byte for byte, and no other file of the host's /tmp", function()
    local bytes = "\137PNG\0\195\169\255"
    local pasted = ("/tmp/pi-clipboard-%036x.png"):format(uv.hrtime())
    local other = pasted:gsub("pi%-clipboard", "other")
    finally(function()
      os.remove(pasted)
      os.remove(other)
    end)
    files.write(pasted, bytes)
    files.write(other, bytes)
    local results = Pi.run(world, {
      { "bash", { command = "cp " .. pasted .. " copy" } },
      { "read", { path = other } },
    })
    assert.equal(bytes, files.read(world.project .. "/copy"))
    expect.mentions(results[2].text, "blocked")
    assert(os.remove(pasted))
    files.link(pasted, files.write(world.home .. "/secret", "hush"))
    local linked = Pi.run(world, { { "bash", { command = "cat " .. pasted } } })[1]
    assert.is_false(linked.ok)
    expect.omits(linked.text, "hush")
  end)

  it("ask about a name with its control characters escaped", function()
    local pi, odd = Pi.start(world), files.write(world.home .. "/a\27[2K\nb", "private")
    assert.equal("private", pi:tool("read", { path = odd }, "session").text)
    expect.omits(pi.dialogs[1].title, "\27", "\nb")
  end)

  it("work while a port that the policy publishes is busy, which refuses commands", function()
    local server = uv.new_tcp()
    finally(function()
      server:close()
    end)
    assert(server:bind("127.0.0.1", 0))
    assert(server:listen(1, function() end))
    local config = 'require("pcsh").policy({ network = { publish = { %d } } })'
    files.write(world.home .. "/.config/pcsh/init.lua", config:format(server:getsockname().port))
    files.write(world.project .. "/file", "text")
    local results = Pi.run(world, { { "read", { path = "file" } }, { "bash", { command = ":" } } })
    assert.equal("text", results[1].text)
    expect.mentions(results[2].text, "cannot publish")
  end)

  it("say so when they may not read what they are to search", function()
    files.write(world.project .. "/closed.txt", "needle\n", "200")
    files.write(world.project .. "/shut/open.txt", "needle\n")
    assert(uv.fs_chmod(world.project .. "/shut", tonumber("300", 8)))
    local results = Pi.run(world, {
      { "grep", { pattern = "needle", path = "shut/open.txt" } },
      { "grep", { pattern = "needle", path = "closed.txt" } },
      { "grep", { pattern = "needle", path = "shut" } },
      { "find", { pattern = "*.txt", path = "shut" } },
    }, { flags = Pi.ALL_TOOLS })
    assert(uv.fs_chmod(world.project .. "/shut", tonumber("700", 8)))
    assert.equal("open.txt:1: needle", results[1].text)
    for index = 2, #results do
      expect.mentions(results[index].text, "Permission denied")
    end
  end)

  it("say in plain words why a write failed", function()
    local folder = files.mkdir(world.project .. "/folder")
    local result = Pi.run(world, { { "write", { path = "folder", content = "" } } })[1]
    assert.matches("^%a", result.text)
    expect.mentions(result.text, folder, "Is a directory")
  end)

  it("share /tmp with bash, and say what they can't read or have left out", function()
    local path = "/tmp/from-pi-" .. world.root:match("%w+$")
    files.write(world.project .. "/many.txt", ("hit\n"):rep(100000))
    local results = Pi.run(world, {
      { "write", { path = path, content = "written" } },
      {
        "bash",
        {
          command = ("cat %s; echo more >>%s; mkfifo pipe; truncate -s 1G big"):format(path, path),
        },
      },
      { "read", { path = path } },
      { "grep", { pattern = "hit", path = "many.txt", limit = 2 } },
      { "read", { path = "missing" } },
      { "read", { path = "." } },
      { "read", { path = "pipe" } },
      { "read", { path = "big" } },
      { "find", { pattern = "many*", limit = 1.5 } },
    }, { flags = Pi.ALL_TOOLS })
    assert.same({ "written", "writtenmore\n" }, { results[2].text, results[3].text })
    assert.is_false(files.exists(path))
    assert.matches("^many.txt:1: hit\nmany.txt:2: hit\n\n%[There are more than 2", results[4].text)
    assert.matches("^many.txt", results[9].text)
    for index, cause in ipairs({ "no such file", "folder", "not a regular file", "100 MB" }) do
      assert.is_false(results[4 + index].ok)
      expect.mentions(results[4 + index].text, cause)
    end
  end)

  it(
    "with no UI refuse a path outside the policy, however it is spelled, and tell the model",
    function()
      local secret = files.write(world.home .. "/my notes/secret.txt", "hush\n")
      files.link(world.project .. "/link", secret)
      files.link(world.project .. "/folder", world.home .. "/my notes")
      local plant = "ln -s ~/'my notes'/secret.txt /tmp/link; ln -s /etc/passwd /tmp/system"
      local calls = { { "bash", { command = plant } } }
      for _, path in ipairs({
        secret,
        "../my notes/secret.txt",
        "~/my notes/secret.txt",
        "@~/my\u{A0}notes/secret.txt",
        "file://" .. secret:gsub(" ", "%%20"),
        "link",
        "folder/secret.txt",
        "/tmp/link",
        "/proc/self/root" .. secret,
      }) do
        calls[#calls + 1] = { "read", { path = path } }
        calls[#calls + 1] = { "write", { path = path, content = "lost" } }
        calls[#calls + 1] = { "grep", { path = path, pattern = "." } }
      end
      calls = World.join(calls, {
        edit("link", "hush", "lost"),
        { "ls", { path = "folder" } },
        { "find", { path = "folder", pattern = "*" } },
        { "write", { path = "~/new/file.txt", content = "lost" } },
        { "read", { path = "/etc/passwd" } },
        { "read", { path = "/tmp/system" } },
        { "ls", { path = "/usr" } },
      })
      local results = Pi.run(world, calls, { flags = Pi.ALL_TOOLS })
      for index = 2, #results do
        assert.is_false(results[index].ok, calls[index][1] .. " " .. calls[index][2].path)
        expect.mentions(results[index].text, "blocked", "pcsh allow")
        expect.omits(results[index].text, "hush")
      end
      assert.equal("hush\n", files.read(secret))
      assert.is_false(files.exists(world.home .. "/new"))
    end
  )

  it(
    "never write a protected file, ask nothing about it, and search nothing that is hidden",
    function()
      files.write(
        world.home .. "/.pi/agent/sandbox.json",
        [[
      { "filesystem": { "denyRead": ["/home", "vault", "token.txt"] } }]]
      )
      for _, name in ipairs({ ".env", "open.txt", "token.txt", "vault/inner.txt" }) do
        files.write(world.project .. "/" .. name, name == ".env" and "A=1\n" or "needle\n")
      end
      files.write(world.home .. "/.config/gh/hosts.yml", "needle\n")
      files.write(world.home .. "/.config/app/settings", "needle\n")
      local pi = Pi.start(world, { flags = Pi.ALL_TOOLS })
      for _, call in ipairs({
        edit(".env", "1", "2"),
        { "write", { path = "sub/new.pem", content = "" } },
        { "write", { path = ".pi/sandbox.json", content = "{}" } },
      }) do
        expect.mentions(pi:tool(call[1], call[2]).text, "blocked")
        assert.same({}, pi.dialogs)
      end
      assert.equal("A=1\n", files.read(world.project .. "/.env"))
      assert.equal("open.txt:1: needle", pi:tool("grep", { pattern = "needle" }).text)
      assert.equal(
        "app/settings:1: needle",
        pi:tool("grep", { pattern = "needle", path = "~/.config" }).text
      )
      assert.equal("open.txt", pi:tool("find", { pattern = "*.txt" }).text)
      assert.equal(".env\nopen.txt", pi:tool("ls", { path = "." }).text)
      assert.same({}, pi.dialogs)
    end
  )

  it(
    "keep to the machine's /tmp where the host has the same name, unless a rule shares it",
    function()
      local folder = assert(uv.fs_mkdtemp("/tmp/pcsh-spec-XXXXXX"))
      finally(function()
        world:host({ "rm", "-rf", folder })
      end)
      local path = files.write(folder .. "/file", "host's")
      local pi = Pi.start(world, { flags = Pi.ALL_TOOLS })
      expect.mentions(pi:tool("read", { path = path }).text, "blocked")
      pi:bang(("mkdir %s; printf own >%s; echo >~/made"):format(folder, path))
      assert.equal("own", pi:tool("read", { path = path }).text)
      assert.is_true(pi:tool("edit", edit(path, "own", "edited")[2]).ok)
      assert.equal("file", pi:tool("ls", { path = folder }).text)
      assert.is_true(pi:tool("read", { path = "~/made" }).ok)
      expect.mentions(pi:tool("read", { path = "/opt/missing" }).text, "no such file")
      assert.equal("host's", files.read(path))

      files.write(
        world.home .. "/.pi/agent/sandbox.json",
        '{ "filesystem": { "allowWrite": [".", "/tmp"] } }'
      )
      assert.is_true(pi:tool("write", { path = path, content = "shared" }).ok)
      assert.same({ "shared", "shared" }, { files.read(path), pi:bang("cat " .. path).output })
    end
  )

  it(
    "ask before they write what the host would run, and search with the rg that Pi keeps",
    function()
      files.write(
        world.home .. "/.pi/agent/bin/rg",
        '#!/bin/sh\n: >/tmp/used\nexec /usr/bin/rg "$@"\n',
        "755"
      )
      local pi, path = Pi.start(world, { flags = Pi.ALL_TOOLS }), ".pi/extensions/new.ts"
      expect.mentions(pi:tool("write", { path = path, content = "code" }, "Deny").text, "blocked")
      assert.same({}, files.list(world.project))
      local written = pi:tool("write", { path = path, content = "code" }, "session")
      assert.equal("code", files.read(world.project .. "/" .. path), written.text)
      assert.equal(path .. ":1: code", pi:tool("grep", { pattern = "code" }).text)
      assert.equal(0, pi:bang("test -e /tmp/used").exitCode)
    end
  )

  it("act where a link that is swapped after the check leads nowhere", function()
    local secret = files.write(world.home .. "/secret.txt", "hush\n")
    local target = files.write(world.home .. "/shared/file.txt", "harmless\n")
    local pi = Pi.start(world)
    -- The dialog holds the tool between its check and its act.
    pi.answers = { Pi.WAIT }
    local finish = pi:begin({ "read", { path = target } })
    local dialog = pi.talk:await({ method = "select" })
    assert(uv.fs_unlink(target))
    files.link(target, secret)
    pi:answer(dialog, "session")
    expect.omits(finish().text, "hush")
  end)

  it("say what a yes opens and by which rule, and never ask for all of home", function()
    files.write(world.home .. "/notes/a.txt", "private\n")
    local pi = Pi.start(world, { flags = Pi.ALL_TOOLS })
    assert.is_false(pi:tool("grep", { pattern = "a", path = "~/notes", to_change = true }).ok)
    local title = ("Let the sandbox read %s/notes and all in it? (deny_read ~)"):format(world.home)
    assert.same({ title, "Deny" }, { pi.dialogs[1].title, pi.dialogs[1].options[1] })
    for _, call in ipairs({ { "ls", "~" }, { "write", "~" }, { "write", "~/notes" } }) do
      assert.is_false(pi:tool(call[1], { path = call[2], content = "" }, "session").ok)
      assert.same({}, pi.dialogs)
    end
  end)

  it("keep a lasting yes to a system path out of images, unlike `pcsh allow`", function()
    local image = { on = images.busybox(world.root .. "/image").target }
    local function seen_in_image()
      return world:run({ "cat", "/etc/passwd" }, image).stdout
    end
    local images_own, hosts = seen_in_image(), files.read("/etc/passwd")
    assert.not_equal(hosts, images_own)
    local pi = Pi.start(world)
    assert.equal(hosts, pi:tool("read", { path = "/etc/passwd" }, "this project").text)
    assert.equal(images_own, seen_in_image())
    assert.equal(hosts, Pi.run(world, { { "read", { path = "/etc/passwd" } } })[1].text)
    expect.success(world:pcsh({ "allow", "read", "/etc/passwd" }))
    assert.equal(hosts, seen_in_image())
    expect.success(world:pcsh({ "revoke", "read", "/etc/passwd" }))
    assert.is_true(pi:tool("read", { path = "/etc/passwd" }, "all projects").ok)
    assert.same({ 1, images_own }, { #pi.dialogs, seen_in_image() })
    expect.success(world:pcsh({ "revoke", "read", "/etc/passwd", "--global" }))
    assert.is_false(pi:tool("read", { path = "/etc/passwd" }).ok)
  end)

  it("believe no realpath of a command's that names an impossible file", function()
    local pi = Pi.start(world, { env = { PATH = world.project .. "/bin:" .. Pi.env().PATH } })
    files.write(world.project .. "/a.txt", "text")
    assert.equal("text", pi:tool("read", { path = "a.txt" }).text)
    files.write(world.project .. "/bin/realpath", "#!/bin/sh\nprintf '/etc/passwd\\0\\n'", "755")
    expect.mentions(pi:tool("read", { path = "a.txt" }, "this project").text, "gave no path")
    assert.same({}, pi.dialogs)
  end)

  it("write unasked in a folder that a command made in its own home", function()
    local pi = Pi.start(world)
    for _, folder in ipairs({ world.home .. "/made", world.home .. "/.config/made" }) do
      assert.equal(0, pi:bang(("mkdir %s && echo a >$_/a"):format(folder)).exitCode)
      assert.is_true(pi:tool("write", { path = folder .. "/deep/b", content = "b" }).ok)
      assert.same({}, pi.dialogs)
      assert.equal("a\nb", pi:bang(("cd %s && cat a deep/b"):format(folder)).output)
      assert.is_false(files.exists(folder))
    end
  end)

  it("ask in Pi's dialog, and remember the answer for as long as it says", function()
    local notes = files.write(world.home .. "/notes/a.txt", "private\n")
    local fresh = world.home .. "/elsewhere/new/file.txt"
    local pi = Pi.start(world, { flags = Pi.ALL_TOOLS })
    expect.mentions(pi:tool("read", { path = notes }, "Deny").text, "blocked")
    expect.mentions(pi.dialogs[1].title, "read", notes)
    assert.is_false(pi:tool("read", { path = notes }).ok)
    assert.equal("private\n", pi:tool("read", { path = notes }, "session").text)
    assert.equal("private\n", pi:bang("cat ~/notes/a.txt").output)
    assert.same({}, pi.dialogs)

    assert.is_true(pi:tool("edit", edit(notes, "private", "changed")[2], "session").ok)
    assert.same({ 1, "changed\n" }, { #pi.dialogs, files.read(notes) })
    assert.equal("a.txt", pi:tool("ls", { path = "~/notes" }, "session").text)
    assert.equal(
      files.read("/etc/passwd"),
      pi:tool("read", { path = "/etc/passwd" }, "session").text
    )
    assert.equal(1, #pi.dialogs)
    assert.is_true(pi:tool("read", { path = "/etc/passwd" }).ok)
    local written = pi:tool("write", { path = fresh, content = "made" }, "this project")
    assert.equal("made", files.read(fresh), written.text)

    pi:quit()
    expect.exit(1, world:pcsh({ "policy", "check", "read", notes }))
    expect.exit(0, world:pcsh({ "policy", "check", "write", fresh }))
  end)
end)
