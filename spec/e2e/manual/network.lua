local Internet = require("support.internet")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local PACKAGE = [[{"scripts": {
  "test": "curl --silent localhost:5432/rows",
  "dev": "exec busybox httpd -f -p 3000"
}}]]

local APP = 'require("http").get("http://api.example.com", (reply) => reply.pipe(process.stdout))'

return {
  ["node app.js"] = function(reader, block)
    local world = reader.world
    files.write(world.project .. "/package.json", PACKAGE)
    files.write(world.project .. "/app.js", APP)
    files.write(world.project .. "/index.html", "served\n")
    files.write(world.root .. "/database/rows", "3 rows\n")
    world:spawn({ "busybox", "httpd", "-f", "-p", "5432", "-h", world.root .. "/database" })
    poll.until_true("the database to answer", function()
      return world:host(Internet.curl("localhost:5432")).code == 0
    end)
    reader:follow(block, {
      ["app.js"] = "far 80",
      ["npm test"] = "3 rows",
      ["--publish"] = reader:serving("localhost:3000", "served\n"),
      ["policy check"] = "allow allowed_domains *.github.com",
    })
    expect.success(world:pcsh({ "policy", "check", "net", "api.example.com:443" }))
  end,

  ["denied_domains = "] = function(reader, block)
    local world = reader.world
    files.write(world.project .. "/index.html", "served\n")
    reader:configure(block)
    expect.output("far 80\n", world:run(Internet.curl("api.example.com")))
    expect.output("near 80\n", world:run(Internet.curl("api.test")))
    expect.failure(world:run(Internet.curl("gist.github.com")))
    reader:serving("localhost:8080", "served\n")("pcsh run -- busybox httpd -f -p 80")
  end,

  ["build/dns-fuzz"] = function(reader, block)
    local project = reader.world.project
    files.mkdir(project .. "/build")
    files.link(project .. "/src", uv.cwd() .. "/src")
    files.link(project .. "/spec", uv.cwd() .. "/spec")
    reader:follow(block, { ["# a seed"] = "answered=" })
  end,
}
