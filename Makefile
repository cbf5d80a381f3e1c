PREFIX ?= /usr/local
# Of the usual shells, only bash expands the ~ in `make PREFIX=~/.local`.
in_home = $(if $(filter ~ ~/%,$(firstword $(1))),$(subst @~,$(HOME),@$(1)),$(1))
PLACE = "$(call in_home,$(DESTDIR))" "$(call in_home,$(PREFIX))"
CFLAGS ?= -O2 -g
DEPS := scripts/deps
# With it, a script's `cd` prints, and may go elsewhere.
unexport CDPATH

# linux or macos; or, on Linux, portable (what macOS builds) or cross (that, compiled for macOS).
PLATFORM := $(if $(filter Darwin,$(shell uname -s)),macos,linux)
BUILD := build$(if $(filter portable cross,$(PLATFORM)),/$(PLATFORM))

# Whatever is not named here must compile on macOS too.
LINUX_ONLY := src/linux/% src/broker/% src/net/% src/image/% src/vm/% src/guest/% \
	src/keeper/% src/parts_linux.c src/bind/keeper.c src/bind/linux_%.c
ifeq ($(PLATFORM),linux)
LEFT_OUT := src/portable/% src/parts_portable.c src/guest/% src/broker/seccomp_compile.c
GENERATED_OBJECTS := $(BUILD)/gen/seccomp_programs.o $(BUILD)/gen/guest_program.o
else
LEFT_OUT := $(LINUX_ONLY)
PLATFORM_FLAGS := -DPCSH_PORTABLE
endif

C_SOURCES := $(wildcard src/*.c src/*/*.c)
LUA_SOURCES := $(sort $(shell find lua -name '*.lua' ! -name '*.d.lua'))
PROGRAM_SOURCES := src/main.c src/bind/interpreter.c
HOST_SOURCES := $(filter-out $(PROGRAM_SOURCES) $(LEFT_OUT),$(C_SOURCES))
HOST_OBJECTS := $(HOST_SOURCES:src/%.c=$(BUILD)/obj/%.o) $(GENERATED_OBJECTS)
PROGRAM_OBJECTS := $(PROGRAM_SOURCES:src/%.c=$(BUILD)/obj/%.o) $(BUILD)/gen/embedded.o

WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter $(if $(WERROR),-Werror)
HARDENING := -fstack-protector-strong \
	$(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-D_FORTIFY_SOURCE=2)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
COMPILE = $(CC) -std=c11 -pthread -iquote src $(SYSTEM_FLAGS) $(PLATFORM_FLAGS) \
	$(WARNINGS) $(HARDENING) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) -fPIC
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS)

.PHONY: all demo test portable cross test-fresh test-old-kernel test-releases test-sanitized \
	stress lint format bench install uninstall deb clean help compile_commands.json FORCE
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory

all: $(BUILD)/pcsh ## Build build/pcsh (DEBUG=1 keeps Lua's line numbers; SANITIZE=1 adds ASan and UBSan)

# Where Lua and libuv come from.
LIBRARIES := scripts/make/$(if $(filter macos cross,$(PLATFORM)),$(PLATFORM),debian).mk
include $(LIBRARIES) scripts/make/guest.mk

demo: ## Install what is missing, build, and run a command in a sandbox
	@$(DEPS) build
	@$(MAKE) all
	@scripts/demo

ifeq ($(PLATFORM),macos)
test: all
	@LUA="$(LUA)" scripts/test-macos
else
test: ## Install what is missing, build, and run the specs
	@$(DEPS) test
	@$(MAKE) all portable
	@if [ -n "$$CI" ] || [ -d .tools/zig ] || command -v micromamba >/dev/null; then $(MAKE) cross; \
	else echo "test: leaving out \`make cross\`, which needs micromamba" >&2; fi
	@scripts/test
endif

portable: ## On Linux: build what macOS builds, as build/portable/pcsh
	@$(MAKE) PLATFORM=portable BUILD=$(BUILD)/portable

cross: portable ## On Linux: check that the C compiles and links for arm64 macOS
	@$(DEPS) cross
	@$(MAKE) PLATFORM=cross BUILD=$(BUILD)/cross PORTABLE_BUILD=$(BUILD)/portable SANITIZE=

test-fresh: ## As root: try `make demo` (or TARGETS="test") in a new Debian, for root and a user
	@$(DEPS) fresh
	@scripts/test-fresh $(TARGETS)

test-old-kernel: ## As root: run specs on Linux 6.1 with systemd, under QEMU (SPECS="FILE...")
	@$(DEPS) old-kernel
	@$(MAKE) all portable
	@scripts/test-old-kernel $(SPECS)

test-releases: ## Run the specs of each release on this build (SPECS="FILE...")
	@$(DEPS) test
	@$(MAKE) all portable
	@scripts/test-releases $(SPECS)

test-sanitized: ## Run the specs under ASan and UBSan (SPECS="FILE...")
	@$(DEPS) test
	@scripts/sanitize $(SPECS)

stress: ## Run loads, kills, full disks and fuzzers at full size, and print the counts (SEED=1)
	@$(DEPS) test
	@$(MAKE) all
	@scripts/stress $(SEED)

lint: ## Check formatting, lint, and check types
	@$(DEPS) lint
	@$(MAKE) all compile_commands.json
	@scripts/lint

format: ## Format all code
	@$(DEPS) lint
	@scripts/format

bench: ## Compare speed and memory with peers
	@$(DEPS) bench
	@$(MAKE) all
	@scripts/bench/publish

install: $(BUILD)/pcsh ## Install under $(DESTDIR)$(PREFIX)
	@scripts/package/install $(BUILD)/pcsh $(PLACE)

uninstall: ## Remove what `make install` put there
	@scripts/package/uninstall $(PLACE)

deb: ## Build a Debian package in build/
	@$(DEPS) deb
	@$(MAKE) all
	@scripts/package/deb $(BUILD)/pcsh $(BUILD)

compile_commands.json: ## Write build/compile_commands.json
	@mkdir -p $(BUILD)
	@{ separator='['; for file in $(C_SOURCES); do \
		printf '%s{"directory": "%s", "file": "%s", "command": "%s -c %s"}\n' \
			"$$separator" "$(CURDIR)" "$$file" "$(COMPILE)" "$$file"; separator=,; \
	done; echo ']'; } >$(BUILD)/compile_commands.json

clean: ## Remove all that was built
	rm -rf $(BUILD)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z_.-]+:.*## / { printf "%-22s %s\n", $$1, $$2 }' Makefile

$(BUILD)/pcsh: $(PROGRAM_OBJECTS) $(HOST_OBJECTS) $(LIBRARY_OBJECTS)
	@echo "link $@"
	@$(LINK) -o $@ $^ $(PROGRAM_LIBS)

$(BUILD)/obj/%.o: src/%.c Makefile $(LIBRARIES) | $(SET_UP)
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(COMPILE) -MMD -c -o $@ $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	@$(COMPILE) -MMD -c -o $@ $<

# Rewritten only when it differs, so that a removed module or a new DEBUG rebuilds the binary.
$(BUILD)/gen/embed.args: FORCE
	@mkdir -p $(@D)
	@echo $(if $(DEBUG),debug,strip) $(LUA_SOURCES) >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/gen/embedded.c: scripts/embed.lua $(BUILD)/gen/embed.args $(LUA_SOURCES) | $(SET_UP)
	@xargs $(LUA) scripts/embed.lua <$(BUILD)/gen/embed.args >$@

$(BUILD)/gen/seccomp_programs.c: $(BUILD)/obj/broker/seccomp_compile.o
	@mkdir -p $(@D)
	@$(LINK) -o $(BUILD)/gen/seccomp_compile $< -lseccomp
	@$(BUILD)/gen/seccomp_compile >$@

# A header that an earlier build used may be gone.
src/%.h: ;

-include $(wildcard $(BUILD)/obj/*.d $(BUILD)/obj/*/*.d $(BUILD)/gen/*.d)
