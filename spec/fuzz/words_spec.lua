local git_config = require("pcsh.policy.git_config")
local globs = require("pcsh.policy.globs")
local grammar = require("pcsh.cli.grammar")
local host = require("pcsh.host")
local mutate = require("fuzz.mutate")
local property = require("support.property")
local reference = require("pcsh.image.reference")
local units = require("pcsh.units")

local check = mutate.check

-- An argv and a path can't hold one, and a request with one is refused before it is parsed.
local function without_nul(samples)
  return function()
    return (mutate.one_of(samples):gsub("%z", ""))
  end
end

describe("under fuzzing,", function()
  it(
    "a write rule compiles to a glob that the matcher takes, and a literal matches itself",
    function()
      local samples = { "*.pem", "!a/**/b/", "./x/../.env.*", "~/n[a-c]\\ ", "/etc/?/**", "../s" }
      mutate.fuzz("globs", without_nul(samples), function(line)
        local root = "/work/p[1]*"
        local glob, fixed = globs.compile(line, root)
        check(glob:find("^!?/") and fixed:find("^/"), "the glob is not absolute")
        check(not (glob .. "/"):find("/%.%.?/"), "the glob holds . or ..")
        local name = "a" .. line:gsub("/", ""):sub(1, 200) .. "z"
        local words = { "deny", (globs.compile("./" .. globs.escape(name), root)) }
        check(host.match_rules(words, root .. "/" .. name), "a literal does not match itself")
        check(not host.match_rules(words, root .. "/x" .. name), "a literal matches another name")
        local loaded, matched = pcall(host.match_rules, { "deny", glob }, root .. "/a/k.pem")
        check(loaded or select(2, glob:gsub("/", "")) > 63, "the matcher refuses the glob")
        return loaded and matched
      end)
    end
  )

  it("any script splits into words that it holds, and none hides a later line", function()
    local script_words = require("pcsh.backends.native.script_words")
    local samples = { "A=1 ls 'a b' \"c\" d\\ e 2>&1 | wc # note", "if cd x; then (`y`) >z; fi &" }
    mutate.fuzz("a script's words", samples, function(text)
      local bytes = 0
      for _, words in ipairs(script_words(text)) do
        bytes = bytes + #table.concat(words)
      end
      check(bytes <= #text, "there is more in the words than in the script")
      local last = table.remove(script_words(text .. " x\n\nls 'a b'"))
      local may_go_on = text:find("['\"]") or text:find("<<")
      check(may_go_on or table.concat(last, "|") == "ls|a b", "the last line is lost")
      return bytes > 0
    end)
  end)

  it("no damage to git's config hides a setting that follows it", function()
    local samples = { '[a "b\\"c"] path = "x;y" z\\\n w # note', "[core]\r\n\tbare\n; note", "" }
    mutate.fuzz("git's config", samples, function(text)
      local settings = git_config.settings(text .. "\n\n[include]\npath = last")
      local last = table.remove(settings)
      check(last.key == "include.path" and last.value == "last", "the last setting is lost")
      return settings[1]
    end)
  end)

  it("an image's name is refused, or has one full form that means the same again", function()
    local samples = {
      "alpine",
      "docker://index.docker.io/library/a_b__c--d:3.22",
      "localhost:5000/team/app:v1@sha256:" .. ("0f"):rep(32),
      "oci:../out/app:tag",
      "docker-archive:~/a b.tar.gz",
    }
    mutate.fuzz("image references", without_nul(samples), function(text)
      local parsed, refusal = reference.parse(text, "/work")
      check(reference.machine_name(text):find("^%w[%w-]*$"), "its machine's name is not valid")
      if not parsed then
        mutate.expect_refusal(refusal)
        return false
      end
      for _, spelling in ipairs({ parsed.name, reference.short(parsed.name) }) do
        local again = reference.parse(spelling, "/elsewhere")
        check(again and again.name == parsed.name, spelling .. " means something else")
      end
      check(parsed.form or parsed.name:find("^%w[%w./:@_-]+$"), "an odd character got through")
      return true
    end)
  end)

  it("a command line gives arguments or a mistake in words, for every command", function()
    require("pcsh.builtins")()
    stub(require("pcsh.machines"), "names", { "dev" })
    local commands = require("pcsh.registry").commands
    local samples = {
      "dev --size=small --env A=1 --env B --timeout 5s --json -- sh -c --help",
      "--image host --allow-read ~/x --no-ask -- true",
      "host box --home-mount ro --set-default --cpus -1",
      "pull alpine --backend native",
      "write ./x --global",
      "box --force -h",
    }
    mutate.fuzz("the grammar", without_nul(samples), function(line)
      local words, name = {}, property.pick(commands.names)
      for word in line:gmatch("([^ ]*) ?") do
        words[#words + 1] = word
      end
      local command = commands:get(name)
      local args, mistake = grammar.parse(command, words)
      check(not args ~= not mistake, "it gave both arguments and a mistake, or neither")
      if mistake then
        mutate.expect_line(require("pcsh.cli.mistakes").explain(name, command, words, mistake))
      elseif args.command and command.takes_command then
        local tail = " -- " .. table.concat(args.command, " ")
        check((" " .. line):find(tail, 1, true), "the command was changed")
      end
      return args
    end)
  end)

  it("a size or a duration is refused, or is a whole number that reads back no larger", function()
    local samples =
      { "512M", "1.5 GiB", "1024", ".5k", " 90s", "500ms", "1.1", "0", "99999t", "2h" }
    mutate.fuzz("sizes and durations", samples, function(text)
      local size, duration = units.parse_size(text), units.parse_duration(text)
      for _, amount in pairs({ size, duration }) do
        check(math.type(amount) == "integer" and amount >= 0, "it is not a whole number")
        check((amount == 0) == not text:find("[1-9]"), "only 0 may mean no limit")
      end
      if size and size >= 1024 then
        local shown = units.parse_size(units.format_size(size))
        check(shown <= size and shown > size * 0.9, "the size reads back as another")
      end
      local shown = duration and units.parse_duration(units.format_duration(duration))
      check(shown == duration, "the duration reads back as another")
      return size or duration
    end)
  end)
end)
