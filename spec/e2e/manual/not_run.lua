-- What the specs don't run: the page, how one command or block there starts, and why.
-- stylua: ignore
return {
  { "README.md", "make demo", "installs packages; `make test-fresh` runs it" },
  { "README.md", "sudo make install", "needs root; install_spec.lua runs it with a PREFIX" },
  { "README.md", "make test", "is this suite" },
  { "docs/apple.md", "brew install", "needs macOS" },
  { "docs/apple.md", "container system start", "needs macOS" },
  { "docs/apple.md", "make ", "needs macOS; `make portable` builds the same code" },
  { "docs/architecture.md", "command line ─", "is a diagram" },
  { "docs/architecture.md", "pcsh ── socket", "is a diagram" },
  { "docs/development.md", "package test", "is an excerpt of scripts/needs/" },
  { "docs/development.md", "tool lint", "is an excerpt of scripts/needs/" },
  { "docs/development.md", "make && scripts/test", "is this suite" },
  { "docs/hosts.md", "sudo cp", "needs root, and changes the host" },
  { "docs/hosts.md", "sudo apparmor_parser", "needs root, and changes the host" },
  { "docs/network.md", " sandbox  ", "is a diagram" },
  { "docs/reliability.md", "make stress", "takes minutes, and holds this suite" },
  { "docs/vm.md", "sudo apt-get install", "needs root and Debian's mirror" },
  { "docs/vm.md", "apt-get download", "needs Debian's mirror, and a VERSION" },
  { "docs/vm.md", "export PCSH_VM_KERNEL", "needs that download" },
  { "docs/vm.md", "pcsh ── stand-in", "is a diagram" },
}
