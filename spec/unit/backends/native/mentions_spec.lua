local mentions = require("pcsh.backends.native.mentions")

describe("the paths that a command is asked for ahead", function()
  local function wanted(command)
    local words = {}
    for _, mention in ipairs(mentions({ command = command, project = { current = "/project" } })) do
      words[#words + 1] = mention.reader and mention.reader .. " " .. mention.word
    end
    return table.concat(words, ", ")
  end

  for script, expected in pairs({
    ["ls -l ~/a ../b c"] = "ls ~/a, ls ../b",
    ['X=1 /bin/ls "$HOME/a b" ${HOME}/c 2>/dev/null'] = "ls ~/a b, ls ~/c",
    ["echo ~/a; if du ~/a; then :; fi"] = "du ~/a",
    ["echo 'x; ls ~/a' # ls ~/b"] = "",
    ["test -d ~/a && ls ~/a; mkdir -p ~/b; cd ~/b"] = "",
    ["cd src && ls ../a ~/b c"] = "cd src, ls ~/b",
    ["sort -o ~/a <~/b ~/c >~/d; tar czf ~/e ~/f"] = "sort ~/c, tar ~/f",
    ["rg -n /a ~/b; find ~/c -exec grep /d {} +; cp ~/e ~/f"] = "rg ~/b, find ~/c, cp ~/e",
    ['mkdir -p ~/a/b; cd ~/a; echo "\\"; ls ~/c"'] = "",
    ["cd /project && ls ../a; git clone --depth 1 ~/b"] = "cd /project, ls ../a, git ~/b",
    ["make -C ~/a DESTDIR=~/b"] = "make ~/a",
    ["git clone -b x ~/a ~/b; git commit -m 'fetch ~/c'; git log --grep push ~/d"] = "git ~/a",
    ["timeout -s KILL 5s env -u A B=1 nice -n 3 ls ~/a"] = "ls ~/a",
    ["time -p du ~/a; timeout 5 echo ls ~/b; command -v ls"] = "du ~/a",
    ["nohup bash -euo pipefail -c 'ls ~/a'; sh build.sh -c 'ls ~/b'"] = "ls ~/a",
    ["echo >~/a; touch ~/b; cp x ~/c; ls ~/a ~/b ~/c"] = "cp x",
    ["cp x ~; ln -s ~/a y; ls ~/a"] = "cp x, ls ~/a",
    ["rg -A 3 a src; tree -I b; timeout --signal KILL .5 du c ~/d"] = "du ~/d",
    ["cp ~/a .; cp ./../b ./; du -sh ~/c"] = "cp ~/a, cp ../b, du ~/c",
    ["find -L ~/a -newer ~/b; rg --files ~/c; cp -t ~/d ~/e"] = "find ~/a, rg ~/c, cp ~/e",
    ["ls a b/ c/d; make -C e; git log -C f"] = "ls c/d, make e",
    ["rm ~/a; rm -fr ~/b; cc -I../c -o ~/d; cmake --build ../e"] = "rm ~/b, cc ../c, cmake ../e",
    ["rm -f -R ~/a; cc -o../e"] = "rm ~/a",
    ["cmake -B ~/b/c -S ~/b --install-prefix ~/d"] = "cmake ~/b/c, cmake ~/b",
    ["cc -MF ../a/b.d -I../a; diff -B ~/c x; ls -o ~/d"] = "cc ../a, diff ~/c, ls ~/d",
    ['rm -f "my -report" ~/a'] = "",
    ["cp ~/a ~/b 2>/dev/null"] = "cp ~/a",
    ["cat <<END\nls ~/a\nEND"] = "",
  }) do
    it("are right for " .. script, function()
      assert.equal(expected, wanted({ "bash", "-ec", script }))
    end)
  end

  it("are not looked for in another language's text", function()
    assert.equal("", wanted({ "python3", "-c", "ls ~/a" }))
    assert.equal("ls /a b", wanted({ "ls", "/a b" }))
  end)
end)
