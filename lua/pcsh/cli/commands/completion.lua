local SHELLS = { "bash", "zsh", "fish" }

---@type pcsh.Command
return {
  help = "Print the completion script for a shell",
  details = "bash, in ~/.bashrc:                  source <(pcsh completion bash)\n"
    .. "zsh, in ~/.zshrc after compinit:     source <(pcsh completion zsh)\n"
    .. "fish, in ~/.config/fish/config.fish: pcsh completion fish | source",
  arguments = {
    { name = "shell", help = "bash, zsh or fish", choices = SHELLS },
    { name = "word", optional = true, repeatable = true },
  },
  flags = { { name = "words", help = "for the scripts: print what the last WORD can become" } },
  run = function(args)
    local script = require("pcsh.cli.completion_scripts")[args.shell]
    if not script then
      local hint = require("pcsh.suggest").hint(args.shell, SHELLS)
      local refusal =
        require("pcsh.failure").new("bad_request", "no shell %q; %s", args.shell, hint)
      return require("pcsh.cli.perform").refuse("completion", refusal)
    elseif args.words then
      -- With no way to ask, config that is not trusted doesn't run.
      require("pcsh.config").load()
      script = require("pcsh.cli.complete")(args.word)
    end
    io.stdout:write(script)
    return 0
  end,
}
