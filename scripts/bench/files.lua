-- Work in the project, inside against outside; and start-up in a project of many files.
local system = require("lib.system")

local SMALL_FILES, C_FILES, MANY_FILES, PER_FOLDER = 10000, 40, 300000, 100

local C_SOURCE = [[
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int work_%d(const char *text) {
    char *copy = strdup(text);
    int count = 0;
    for (char *word = strtok(copy, " "); word; word = strtok(NULL, " "))
        count += printf("%%s\n", word);
    free(copy);
    return count;
}
]]

local MAKEFILE = "libwork.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\tgcc -shared -o $@ $^\n"

---@param folder string
---@param count integer
---@param text string
local function fill(folder, count, text)
  for index = 0, count - 1 do
    system.write(("%s/%d/%d.txt"):format(folder, index // PER_FOLDER, index), text)
  end
end

---@param bench Bench
---@param comparison table with the command as `peer`
---@param ... string flags for `pcsh run`
local function compare_inside(bench, comparison, ...)
  local command = { bench.pcsh, "run", "dev", ... }
  command[#command + 1] = "--"
  comparison.command = table.move(comparison.peer, 1, #comparison.peer, #command + 1, command)
  comparison.peer_name = "native"
  bench:compare(comparison)
end

---@param bench Bench
local function unpacking(bench)
  bench:run({ "tar", "-cf", "small.tar", "tree" })
  -- Each run has a new folder: ext4 is slow to reuse the inodes of files that were just removed.
  local unpack = 'tar -xf small.tar -C "$(mktemp -d unpacked.XXXXXX)"'
  compare_inside(bench, {
    name = "unpack 10,000 files",
    peer = { "sh", "-c", unpack },
    at_most = 2.5,
    rounds = 3,
    runs = 2,
  })
end

---@param bench Bench
local function everyday_work(bench)
  for index = 1, C_FILES do
    system.write(("%s/c/%d.c"):format(bench.project, index), C_SOURCE:format(index))
  end
  system.write(bench.project .. "/c/Makefile", MAKEFILE)
  bench:run({ "git", "add", "." })
  bench:run({ "git", "-c", "gc.auto=0", "commit", "--quiet", "--message", "Fill" })
  for _, work in ipairs({
    { "C build", 1, { "make", "-sB", "-j2", "-C", "c", "CC=gcc", "CFLAGS=-O2 -fPIC" } },
    { "git status", 10, { "git", "status" } },
    { "grep -r", 5, { "grep", "-rc", "needle", "tree" } },
  }) do
    local name, runs, argv = table.unpack(work)
    compare_inside(bench, { name = name, peer = argv, at_most = 1.25, rounds = 4, runs = runs })
    local unasked =
      { name = name .. ", --no-ask", peer = argv, at_most = 1.1, rounds = 4, runs = runs }
    compare_inside(bench, unasked, "--no-ask")
  end
end

---@param bench Bench
local function start_up(bench)
  local patterns = {}
  for index = 1, 15 do
    patterns[index] = ('"**/private%d/**/*.db"'):format(index)
  end
  local rules = 'require("pcsh").policy({ filesystem = { deny_write = { %s } } })'
  system.write(bench.home .. "/.config/pcsh/init.lua", rules:format(table.concat(patterns, ", ")))
  local function write_in(name, count)
    local folder = bench.home .. "/code/" .. name
    system.mkdir(folder)
    fill(folder, count, "")
    return { "env", "-C", folder, bench.pcsh, "run", "--image", "host", "--", "touch", "file" }
  end
  bench:compare({
    name = "start among 300,000 files",
    command = write_in("large", MANY_FILES),
    peer = write_in("empty", 0),
    peer_name = "an empty project",
    at_most = 1.1,
  })
end

---@param bench Bench
return function(bench)
  fill(bench.project .. "/tree", SMALL_FILES, ("A needle in a line of text.\n"):rep(40))
  everyday_work(bench)
  unpacking(bench)
  start_up(bench)
end
