local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")

local LINKED = "in an image whose folder of homes is a link"

for _, where in ipairs({ "ephemeral", "in a machine", "in an image", LINKED }) do
  describe("a yes while the command runs, " .. where, function()
    local world = World.per_spec()
    local on

    local function in_home(path, text)
      return files.write(world.home .. "/" .. path, text or "host")
    end

    before_each(function()
      local top = world.home:match("^/([^/]+)")
      local linked = { { "var/" .. top .. "/" }, { top, symlink = "var/" .. top } }
      on = where == "in a machine" and "dev"
        or where == LINKED and images.busybox(world.root .. "/image", { linked }).target
        or where == "in an image" and images.busybox(world.root .. "/image").target
        or nil
    end)

    -- Says yes to each of these questions, and returns what the script then wrote to `out`.
    local function after_yes(script, ...)
      local terminal = policy.attend(world, "exec >out; " .. script, { on = on })
      for _, wanted in ipairs({ ... }) do
        local question = policy.prompt(terminal, "s")
        assert.equal(wanted:gsub("~", world.home), question:match("wants to (.*) %("))
      end
      expect.success(terminal:wait())
      assert.equal(select("#", ...), policy.count_prompts(terminal), terminal:screen())
      return files.read(world.project .. "/out")
    end

    it("opens that file, and nothing beside it", function()
      in_home("notes/diary")
      in_home("notes/list")
      local script = "cat ~/notes/diary && test ! -e ~/notes/list"
      assert.equal("host", after_yes(script, "read ~/notes/diary"))
    end)

    it("opens it for writing by a second question #root", function()
      local diary = in_home("notes/diary")
      local script = "cat ~/notes/diary && printf ' more' >>~/notes/diary && cat ~/notes/diary"
      assert.equal("hosthost more", after_yes(script, "read ~/notes/diary", "write ~/notes/diary"))
      assert.equal("host more", files.read(diary))
    end)

    it("makes a missing file or folder on the host", function()
      in_home("notes/diary")
      local script = "printf new >~/notes/new && mkdir ~/notes/sub && printf in >~/notes/sub/file"
      after_yes(script, "write ~/notes/new", "write ~/notes/sub")
      assert.equal("new", files.read(world.home .. "/notes/new"))
      assert.equal("in", files.read(world.home .. "/notes/sub/file"))
    end)

    it("asks for what `mkdir -p` makes in a folder of the host's, and for all after it", function()
      in_home("notes/diary")
      in_home(".tool/rc")
      local script = "echo text >file && mkdir ~/notes && rmdir ~/notes"
        .. " && mkdir -p ~/notes/a/b ~/.tool/own ~/new/own"
        .. " && mv file ~/notes/a/b/ && echo more >>~/notes/diary"
      after_yes(script, "write ~/notes/a", "write ~/notes/diary")
      assert.equal("text\n", files.read(world.home .. "/notes/a/b/file"))
      assert.equal("hostmore\n", files.read(world.home .. "/notes/diary"))
      assert.same({ "rc" }, files.list(world.home .. "/.tool"))
      assert.is_false(files.exists(world.home .. "/new"))
    end)

    it("is needed for a folder in a tool's only if a part of that is allowed", function()
      in_home(".tool/cache/old")
      in_home(".other/rc")
      -- As .NET, Node and Rust make a path: the last name first, and upwards at ENOENT.
      local script = "mkdir ~/.tool/cache/new 2>&1 | grep -c 'No such'"
        .. " && mkdir ~/.tool ~/.tool/cache ~/.tool/cache/new"
        .. " && cat ~/.other/rc && mkdir ~/.other/new"
      assert.equal("1\nhost", after_yes(script, "read ~/.other/rc", "write ~/.other/new"))
      assert.same({ "old" }, files.list(world.home .. "/.tool/cache"))
      assert.same({ "new", "rc" }, files.list(world.home .. "/.other"))
    end)

    it("opens the folder of a file that was opened alone, to rename it", function()
      in_home("notes/diary")
      in_home("work/list")
      local script = "echo new >~/notes/draft && mv ~/notes/draft ~/notes/diary"
        .. " && cat ~/work/list && mv ~/work/list ~/work/done"
      after_yes(script, "write ~/notes/draft", "write ~/notes", "read ~/work/list", "write ~/work")
      assert.same({ "diary" }, files.list(world.home .. "/notes"))
      assert.equal("new\n", files.read(world.home .. "/notes/diary"))
      assert.same({ "done" }, files.list(world.home .. "/work"))
    end)

    it("lets a file go that was opened to read, then to write, then by its folder", function()
      local diary = in_home("notes/diary")
      local script = "cat ~/notes/diary && echo more >>~/notes/diary && unlink ~/notes/diary"
      after_yes(script, "read ~/notes/diary", "write ~/notes/diary", "write ~/notes")
      assert.is_false(files.exists(diary))
    end)

    it("lets such a file be removed through the folder that the command has open", function()
      in_home("notes/diary")
      local asked = { "write ~/notes/new", "read ~/notes", "write ~/notes" }
      if where:find("image") then
        table.remove(asked, 2)
      end
      after_yes("echo >~/notes/new && gzip ~/notes/new", table.unpack(asked))
      assert.same({ "diary", "new.gz" }, files.list(world.home .. "/notes"))
    end)

    it("lets a file that was opened alone be replaced, as an editor saves it #root", function()
      local rc = in_home(".tool.conf", "a long old text")
      local script = "sed -i 's/a long old/new/' ~/.tool.conf && ls -A ~ | grep -e sed -e tool"
      policy.rules(world, { allow_read = { rc } })
      expect.failure(world:sh(script, { on = on }))
      assert.equal("a long old text", files.read(rc))
      assert.equal(".tool.conf\n", after_yes(script, "write ~/.tool.conf"))
      assert.equal("new text", files.read(rc))
      policy.rules(world, { allow_write = { rc } })
      after_yes("printf moved >~/draft && mv ~/draft ~/.tool.conf")
      assert.equal("moved", files.read(rc))
    end)

    it("opens the folder to which a name is added", function()
      in_home("notes/diary")
      after_yes("echo text >file && mv file ~/notes/moved && rm ~/notes/diary", "write ~/notes")
      assert.same({ "moved" }, files.list(world.home .. "/notes"))
    end)

    it("opens a folder that the command holds open already, or stands in", function()
      in_home("notes/diary")
      in_home("work/list")
      policy.rules(world, { allow_read = { "~/notes", "~/work" } })
      local script = "echo >a; mv a ~/notes/ && cd ~/work && echo y | rm list && touch new"
      -- BusyBox copies by path, and with no O_EXCL.
      after_yes(script, "write ~/notes" .. (where:find("image") and "/a" or ""), "write ~/work")
      assert.same({ "a", "diary" }, files.list(world.home .. "/notes"))
      assert.same({ "new" }, files.list(world.home .. "/work"))
    end)

    it("opens what the command names to a program that first only looks for it", function()
      for _, name in ipairs({ "notes", "work", "more", "old" }) do
        in_home(name .. "/list")
      end
      local script = "ls ~/notes; find ~/work -type f | wc -l; cp ~/more/list copy; cat copy"
        .. "; cd ~/old; ls"
      local said =
        after_yes(script, "read ~/notes", "read ~/work", "read ~/more/list", "read ~/old")
      assert.equal("list\n1\nhostlist\n", said)
    end)

    it("is not needed for a named path that is only tested, or printed", function()
      in_home("notes/diary")
      in_home("work/list")
      local script = "echo ~/notes >/dev/null; test -e ~/notes || [ -r ~/notes/diary ] || ls ~/work"
      assert.equal("list\n", after_yes(script, "read ~/work"))
    end)

    it("lets the command read the folder in whose stand-in it stands", function()
      in_home("notes/diary")
      in_home("work/list")
      local script = "mkdir -p ~/work ~/notes; cd ~/work; echo *; cd ~/notes; made=$(mktemp -p .)"
        .. ' && echo new >"$made" && cat "$made" diary'
      assert.equal("list\nnew\nhost", after_yes(script, "read ~/work", "write ~/notes"))
    end)

    it("lets it write single files there too, after it was let read the folder", function()
      local diary, _ = in_home("notes/diary"), in_home("work/list")
      local script = "mkdir -p ~/notes ~/work; cd ~/notes; echo *; echo more >>diary"
        .. "; echo new >list; cat diary list"
      local said = after_yes(script, "read ~/notes", "write ~/notes/diary", "write ~/notes/list")
      assert.equal("diary\nhostmore\nnew\n", said)
      assert.equal("hostmore\nnew\n", files.read(diary) .. files.read(world.home .. "/notes/list"))
    end)

    it("lets it go on in a stand-in as in the folder itself, subfolders too", function()
      local diary, old = in_home("notes/diary", "a\n"), in_home("notes/sub/old")
      local script = "d=~/notes; read x <$d/diary; cd $d; sed -i s/a/b/ diary; sed -i s/b/c/ diary"
        .. "; unlink sub/old; mkdir sub/new; cat diary"
      assert.equal("c\n", after_yes(script, "read ~/notes/diary", "write ~/notes"))
      assert.same({ "c\n", false }, { files.read(diary), files.exists(old) })
      assert.same({ "new" }, files.list(world.home .. "/notes/sub"))
    end)

    it("makes no file in a stand-in where the host has a FIFO", function()
      in_home("notes/diary")
      expect.success(world:host({ "mkfifo", world.home .. "/notes/pipe" }))
      local script = "d=~/notes; read x <$d/diary; cd $d; ln -s diary link; (echo >pipe) || echo no"
      assert.equal("no\n", after_yes(script, "read ~/notes/diary", "write ~/notes"))
    end)

    it("makes no file in a stand-in where the host has a link that leads out", function()
      in_home("notes/diary")
      expect.success(world:host({ "ln", "-s", "/tmp/own", world.home .. "/notes/out" }))
      local script = "d=~/notes; read x <$d/diary; cd $d; ln -s diary link; (echo >out) || echo no"
      assert.equal("no\n", after_yes(script, "read ~/notes/diary", "write ~/notes"))
    end)

    it("comes for the folder of a hidden file that is moved into the project", function()
      in_home("notes/diary")
      assert.equal("host", after_yes("mv ~/notes/diary . && cat diary", "write ~/notes"))
      assert.same({}, files.list(world.home .. "/notes"))
    end)

    it("is asked for a whole folder at the third write in it, and else for the file", function()
      in_home("build/parts/old")
      local script = "for name in a parts/b c d; do echo >~/build/$name; done"
      after_yes(script, "write ~/build/a", "write ~/build/parts/b", "write ~/build")
      assert.same({ "a", "c", "d", "parts" }, files.list(world.home .. "/build"))
      in_home("out/old")
      local terminal =
        policy.attend(world, "for n in a b c d; do echo >~/out/$n; done", { on = on })
      for _, turn in ipairs({ "s/a", "s/b", "n", "s/c", "s/d" }) do
        local question = policy.prompt(terminal, turn:sub(1, 1))
        assert.equal(world.home .. "/out" .. turn:sub(2), question:match("write (.*) %("))
      end
      expect.success(terminal:wait())
    end)

    it("counts the yeses that came ahead of the command toward the whole folder", function()
      in_home("work/a/old/file")
      in_home("work/b/old/file")
      local script = "rm -rf ~/work/a/old ~/work/b/old; echo >~/work/new"
      after_yes(script, "write ~/work/a", "write ~/work/b", "write ~/work")
    end)

    it("comes for the folder above one that `rm -r` is to remove, before anything goes", function()
      in_home("work/build/deep/file")
      in_home("work/kept")
      after_yes("rm -rf ~/work/build ~/work/missing", "write ~/work")
      assert.same({ "kept" }, files.list(world.home .. "/work"))
    end)

    it("opens the folder of a file that was opened alone, to remove it", function()
      in_home("notes/diary")
      after_yes(
        "echo >>~/notes/diary && unlink ~/notes/diary",
        "write ~/notes/diary",
        "write ~/notes"
      )
      assert.same({}, files.list(world.home .. "/notes"))
    end)

    it("opens one file under a cover, and keeps the rest covered", function()
      in_home(".config/gh/config.yml")
      in_home(".config/gh/hosts.yml")
      local script = "cat ~/.config/gh/config.yml && test ! -e ~/.config/gh/hosts.yml"
      assert.equal("host", after_yes(script, "read ~/.config/gh/config.yml"))
    end)

    it("lifts a question outside the project, for that file alone", function()
      in_home("shared/b.db")
      in_home("c.db")
      local asking = { "~/shared/*.db", "~/*.db" }
      policy.rules(world, { allow_write = { "~/shared", "~/c.db" }, ask_write = asking })
      local script = "printf new >~/shared/a.db && printf new >>~/c.db"
      after_yes(script, "write ~/shared/a.db", "write ~/c.db")
      assert.equal("new", files.read(world.home .. "/shared/a.db"))
      assert.equal("hostnew", files.read(world.home .. "/c.db"))
      expect.exit(0, world:pcsh({ "allow", "write", "~/shared" }))
      assert.equal("ask", (policy.check(world, "write", world.home .. "/shared/b.db")))
    end)

    it("lifts a question about a new folder, and puts one that a yes brings up", function()
      in_home("shared/file")
      in_home("notes/a.db")
      local asking = { "~/shared/new/", "~/notes/*.db" }
      policy.rules(world, { allow_write = { "~/shared" }, ask_write = asking })
      local asked = { "write ~/shared/new", "write ~/notes", "write ~/notes/a.db" }
      after_yes("mkdir ~/shared/new && unlink ~/notes/a.db", table.unpack(asked))
      assert.same({ "file", "new" }, files.list(world.home .. "/shared"))
      assert.same({}, files.list(world.home .. "/notes"))
    end)

    it("lets a file go that was shared by itself and asked about", function()
      in_home("notes/a.db")
      policy.rules(world, { allow_write = { "~/notes/a.db" }, ask_write = { "~/notes/*.db" } })
      after_yes("unlink ~/notes/a.db", "write ~/notes", "write ~/notes/a.db")
      assert.same({}, files.list(world.home .. "/notes"))
    end)

    it("follows links under a cover, with one mount for them all", function()
      for _, name in ipairs({ "hosts.yml", "config.yml" }) do
        files.link(world.home .. "/.config/gh/" .. name, in_home("dotfiles/" .. name))
      end
      in_home(".config/gh/state")
      local script = [[
        cd ~/.config && cat gh/hosts.yml && before=$(grep -c /gh /proc/self/mounts) &&
          cat gh/config.yml gh/hosts.yml && test ! -e gh/state &&
          test $before = $(grep -c /gh /proc/self/mounts)]]
      local asked = { "read ~/dotfiles/hosts.yml", "read ~/dotfiles/config.yml" }
      assert.equal("hosthosthost", after_yes(script, table.unpack(asked)))
    end)

    it("uncovers a hidden file in the project, which the broker still guards", function()
      in_home("project/.env")
      in_home("project/vault/a")
      policy.rules(world, { deny_read = { ".env", "vault" } })
      local script = "cat .env vault/a && ! (echo >.env) && echo more >>vault/a && cat vault/a"
      local asked = { "read ~/project/.env", "read ~/project/vault/a", "write ~/project/vault/a" }
      assert.equal("hosthosthostmore\n", after_yes(script, table.unpack(asked)))
    end)

    it("follows a hidden link, and asks for what it leads to", function()
      in_home("dotfiles/notes/diary")
      files.link(world.home .. "/notes", "dotfiles/notes")
      assert.equal("host", after_yes("cat ~/notes/diary", "read ~/dotfiles/notes/diary"))
    end)

    it("opens the folder that ~/.cache leads to, and keeps writes to it inside", function()
      in_home("disk/cache/blob")
      files.link(world.home .. "/.cache", "disk/cache")
      local script = ": <~/disk/cache && cd ~/disk/cache && printf own >new && cat blob new"
      assert.equal("hostown", after_yes(script, "read ~/disk/cache"))
      assert.same({ "blob" }, files.list(world.home .. "/disk/cache"))
    end)

    it("opens a file outside home", function()
      local data = files.write(world.root .. "/data/file", "host")
      assert.equal("host", after_yes("cat ~/../data/file", "read " .. data))
    end)

    it("keeps the project's rules when the folder above it is opened", function()
      world.project = files.mkdir(world.home .. "/code/app")
      local script = "ln -s app ../link && echo >../app/file && ! (echo >../link/a.pem) 2>&-"
      after_yes(script, "write ~/code")
      assert.same({ "file", "out" }, files.list(world.project))
    end)

    it("lets one file be written that makes the host run code", function()
      local script = "mkdir .vscode && echo {} >.vscode/tasks.json && echo {} >.mcp.json"
      after_yes(script, "write ~/project/.vscode/tasks.json", "write ~/project/.mcp.json")
      assert.equal("{}\n", files.read(world.project .. "/.mcp.json"))
    end)
  end)
end

describe("a command that stands in a stand-in after a yes", function()
  local world = World.per_spec()
  local STAND_THERE = "d=~/notes; read x <$d/diary; cd $d; ln -s diary link; "

  local function run(script, on)
    files.write(world.home .. "/notes/diary", "host\n")
    local terminal = policy.attend(world, STAND_THERE .. script, { on = on })
    policy.prompt(terminal, "s")
    policy.prompt(terminal, "s")
    terminal:wait()
    return terminal:screen()
  end

  it("stays beneath it, if it asks the kernel for that", function()
    files.write(
      world.project .. "/make.py",
      [[
import ctypes, os, struct, sys
how = struct.pack("QQQ", os.O_WRONLY | os.O_CREAT, 0o644, int(sys.argv[2]))
ctypes.CDLL(None).syscall(437, -100, sys.argv[1].encode(), how, ctypes.c_size_t(24))]]
    )
    local make = "python3 -IS ~/project/make.py ../project/%s %d; "
    run(make:format("plain", 0) .. make:format("beneath", 8) .. make:format("rooted", 16))
    assert.same({ "make.py", "plain" }, files.list(world.project))
    local NO_SYMLINKS = 4
    files.mkdir(world.home .. "/notes/sub")
    os.remove(world.home .. "/notes/link")
    run(("python3 -IS ~/project/make.py sub/new %d"):format(NO_SYMLINKS))
    assert.same({ "new" }, files.list(world.home .. "/notes/sub"))
  end)

  it("reads nothing through a folder that is closed to an image's other user", function()
    files.write(world.home .. "/notes/closed/file", "hush")
    expect.success(world:host({ "chmod", "700", world.home .. "/notes/closed" }))
    local users = { "etc/passwd", "other:x:71:71::/:/bin/sh\n" }
    local on = images.busybox(world.root .. "/image", { { users } }).target
    local said = run("su other -c 'cat closed/file diary'", on)
    expect.mentions(said, "Permission denied", "host\n")
    expect.omits(said, "hush")
  end)
end)

describe("a command in a project that a yes has covered", function()
  local world = World.per_spec()

  local function run(script, keys)
    local cwd = files.mkdir(world.home .. "/code/group/app")
    local terminal = policy.attend(world, "ln -s a ~/code/link; " .. script, { cwd = cwd })
    for key in keys:gmatch(".") do
      policy.prompt(terminal, key)
    end
    terminal:wait()
    return terminal:screen()
  end

  it("reads by `..` what it writes by `..`", function()
    local count = files.write(world.home .. "/code/group/lib/count", "41\n")
    run("n=$(cat ../lib/count); echo $((n + 1)) >../lib/count", "s")
    assert.equal("42\n", files.read(count))
  end)

  it("reads a hidden file there after a yes, and not after a no", function()
    files.write(world.home .. "/code/group/app/secret", "hush")
    policy.rules(world, { deny_read = { "secret" } })
    expect.omits(run("cat secret; rm ~/code/link", "sn"), "hush")
    expect.mentions(run("cat secret", "ss"), "hush")
  end)
end)
