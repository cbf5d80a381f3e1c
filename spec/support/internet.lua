-- A small internet with no way out: a near computer, on which pcsh runs, and a far one. Both are
-- network namespaces of the suite's own, with the servers of internet/servers.py.
local Process = require("support.process")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local Internet = {}
Internet.__index = Internet

local ETC = {
  ["resolv.conf"] = "nameserver 127.0.0.1\nsearch corp.test\noptions ndots:5\n",
  ["nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files dns\n",
  ["host.conf"] = "multi on\n",
  hosts = [[
127.0.0.1    localhost loop.test mixed.test
::1          localhost
203.0.113.1  self.test
203.0.113.10 site.test www.site.test a.b.site.test other.test mixed.test broken-six.test
203.0.113.10 github.com evilgithub.com github.com.evil.test
2001:db8::10 six.test
2001:db8::99 broken-six.test
203.0.113.10 no-route-six.test
2001:db8:1:: no-route-six.test no-route.test
10.9.0.10    intranet.test proxy.test
169.254.9.10 link-local.test
]],
}

-- Nobody has these. Tried one after another, they would outlast a client's patience.
for number = 1, 200 do
  ETC.hosts = ETC.hosts .. ("2001:db8::1:%d broken-six.test\n"):format(number)
end

-- Its own authority, as a company's is.
local function make_certificate(folder)
  -- stylua: ignore
  expect.success(Process.run({
    "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
    "-nodes", "-subj", "/CN=Company",
    "-addext", "subjectAltName=DNS:site.test,DNS:only-proxied.test",
    "-keyout", folder .. "/server.secret", "-out", folder .. "/server.crt",
  }))
  return files.read(folder .. "/server.crt")
end

local function entering(pid)
  return {
    "nsenter",
    "--target",
    pid,
    "--user",
    "--mount",
    "--net",
    "--preserve-credentials",
    "--wd=.",
  }
end

local function start(self)
  self.folder = assert(uv.fs_mkdtemp(os.getenv("PCSH_TEST_SCRATCH") .. "/XXXXXX"))
  for name, text in pairs(ETC) do
    files.write(self.folder .. "/" .. name, text)
  end
  -- sshd runs commands with the user's shell, and the test user has none.
  local user = uv.os_get_passwd()
  local entry = ("%s:x:%d:%d::%s:/bin/sh\n"):format(user.username, user.uid, user.gid, user.homedir)
  files.write(self.folder .. "/passwd", entry)
  self.certificate = make_certificate(self.folder)
  -- stylua: ignore
  self.process = Process.start({
    "unshare", "--map-current-user", "--keep-caps", "--mount", "--net",
    uv.cwd() .. "/spec/support/internet/start", self.folder,
  })
  self.process:await_output("near is ready")
  local far, near = self.process:stdout():match("far is ready (%d+)\nnear is ready (%d+)")
  self.near, self.far = entering(near), entering(far)
end

-- Call it in a `describe`. It gives the internet, which the specs there share, and a world for each
-- spec, whose processes all start on the near computer.
function Internet.per_suite()
  local busted, internet = require("busted"), setmetatable({}, Internet)
  local world = World.per_spec()
  busted.lazy_setup(function()
    start(internet)
  end)
  busted.before_each(function()
    files.write(internet.folder .. "/log", "")
    world.env.HTTPS_PROXY = nil
  end)
  busted.lazy_teardown(function()
    uv.kill(-internet.process.pid, "sigkill")
    internet.process:close()
    Process.run({ "rm", "-rf", internet.folder })
  end)
  function world:spawn(argv, options)
    options = options or {}
    local via = World.join(options.far and internet.far or internet.near, options.via or {})
    return World.spawn(self, argv, World.merge(options, { via = via }))
  end
  return internet, world
end

-- What the servers have seen in this spec.
function Internet:log()
  return files.read(self.folder .. "/log")
end

function Internet:await_log(text, seconds)
  poll.until_true(text .. " in the servers' log", function()
    return self:log():find(text, 1, true)
  end, seconds)
end

function Internet.python(script, ...)
  return { "python3", "-ISc", "import socket, sys\n" .. script, ... }
end

function Internet.curl(...)
  return { "curl", "--silent", "--show-error", "--globoff", ... }
end

-- The options of a run that has these rules as flags.
function Internet.allowing(...)
  local flags = {}
  for _, rule in ipairs({ ... }) do
    flags[#flags + 1] = "--allow-net=" .. rule
  end
  return { flags = flags }
end

-- The pids of the relays and publishers that this world's runs have started.
function Internet.helpers(world)
  local pids = {}
  for _, pid in ipairs(files.list("/proc")) do
    local is_helper = tonumber(pid)
      and (files.read("/proc/" .. pid .. "/cmdline") or ""):find("\0--net\0", 1, true)
    local environment = is_helper and files.read("/proc/" .. pid .. "/environ") or ""
    pids[#pids + 1] = environment:find("HOME=" .. world.home .. "\0", 1, true) and tonumber(pid)
      or nil
  end
  return pids
end

function Internet.await_no_helpers(world)
  poll.until_true("the network's helpers to end", function()
    return #Internet.helpers(world) == 0
  end)
end

return Internet
