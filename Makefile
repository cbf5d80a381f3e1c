PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

# linux, macos, or portable: what macOS builds, but on Linux.
PLATFORM ?= $(if $(filter Darwin,$(shell uname -s)),macos,linux)
BUILD ?= $(if $(filter portable,$(PLATFORM)),build/portable,build)

# Whatever is not named here must compile on macOS too.
LINUX_ONLY := src/linux/% src/broker/% src/net/% src/image/% src/bind/keeper.c src/bind/linux_%.c
C_SOURCES := $(wildcard src/*.c src/*/*.c)
LUA_SOURCES := $(sort $(shell find lua -name '*.lua' ! -name '*.d.lua'))
PROGRAM_SOURCES := src/main.c src/bind/interpreter.c

ifeq ($(PLATFORM),linux)
LEFT_OUT := src/portable/% src/linux/seccomp_compile.c
GENERATED_OBJECTS := $(BUILD)/gen/seccomp_programs.o
else
LEFT_OUT := $(LINUX_ONLY)
PLATFORM_FLAGS := -DPCSH_PORTABLE
endif

LUA ?= lua5.4
SYSTEM_FLAGS := -D_GNU_SOURCE -fstack-clash-protection $(shell pkg-config --cflags lua5.4)
LINK_FLAGS := -Wl,-z,relro,-z,now,--as-needed
# Each shared library would cost every start about 0.2 ms. Lua's symbols are exported for users'
# own C modules.
PROGRAM_LIBS = -Wl,-Bstatic -llua5.4-luv -llua5.4-cjson -llua5.4 \
	$(filter -luv%,$(shell pkg-config --libs libuv-static)) -Wl,-Bdynamic -lm \
	'-Wl,--export-dynamic-symbol=lua_*' '-Wl,--export-dynamic-symbol=luaL_*'

WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter $(if $(WERROR),-Werror)
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fPIC
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
COMPILE = $(CC) -std=c11 -pthread -iquote src $(SYSTEM_FLAGS) $(PLATFORM_FLAGS) \
	$(WARNINGS) $(HARDENING) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS)

HOST_SOURCES := $(filter-out $(PROGRAM_SOURCES) $(LEFT_OUT),$(C_SOURCES))
HOST_OBJECTS := $(HOST_SOURCES:src/%.c=$(BUILD)/obj/%.o) $(GENERATED_OBJECTS)
PROGRAM_OBJECTS := $(PROGRAM_SOURCES:src/%.c=$(BUILD)/obj/%.o) $(BUILD)/gen/embedded.o

.PHONY: all demo test lint format bench install clean help compile_commands.json FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/pcsh $(BUILD)/lib/pcsh/host.so ## Build build/pcsh (DEBUG=1 keeps Lua's line numbers; SANITIZE=1 adds ASan and UBSan)

demo: ## Install what is missing, build, and run a command in a sandbox
	@scripts/deps build
	@$(MAKE) --no-print-directory all
	@scripts/demo

test: ## Install what is missing, build, and run the specs
	@scripts/deps test
	@$(MAKE) --no-print-directory all
	@scripts/test

lint: ## Check formatting, lint, and check types
	@scripts/deps lint
	@$(MAKE) --no-print-directory all compile_commands.json
	@scripts/lint

format: ## Format all code
	@scripts/deps lint
	@scripts/format

bench: ## Compare speed and memory with peers
	@scripts/deps bench
	@$(MAKE) --no-print-directory all
	@scripts/bench/run

install: $(BUILD)/pcsh ## Install under $(DESTDIR)$(PREFIX)
	install -D -m 755 $(BUILD)/pcsh "$(DESTDIR)$(PREFIX)/bin/pcsh"
	install -D -m 644 scripts/apparmor/pcsh "$(DESTDIR)$(PREFIX)/share/pcsh/apparmor/pcsh"

compile_commands.json: ## Write build/compile_commands.json
	@mkdir -p $(BUILD)
	@{ separator='['; for file in $(C_SOURCES); do \
		printf '%s{"directory": "%s", "file": "%s", "command": "%s -c %s"}\n' \
			"$$separator" "$(CURDIR)" "$$file" "$(COMPILE)" "$$file"; separator=,; \
	done; echo ']'; } >$(BUILD)/compile_commands.json

clean: ## Remove all that was built
	rm -rf $(BUILD)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z_.]+:.*## / { printf "%-22s %s\n", $$1, $$2 }' Makefile

$(BUILD)/pcsh: $(PROGRAM_OBJECTS) $(HOST_OBJECTS)
	@echo "link $@"
	@$(LINK) -o $@ $^ $(PROGRAM_LIBS)

# The same C as a Lua module, for the unit specs.
$(BUILD)/lib/pcsh/host.so: $(HOST_OBJECTS)
	@mkdir -p $(@D)
	@$(LINK) -shared -o $@ $^ -llua5.4-luv -luv

$(BUILD)/obj/%.o: src/%.c Makefile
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

$(BUILD)/gen/embedded.c: scripts/embed.lua $(BUILD)/gen/embed.args $(LUA_SOURCES)
	@xargs $(LUA) scripts/embed.lua <$(BUILD)/gen/embed.args >$@

$(BUILD)/gen/seccomp_programs.c: $(BUILD)/obj/linux/seccomp_compile.o
	@mkdir -p $(@D)
	@$(LINK) -o $(BUILD)/gen/seccomp_compile $< -lseccomp
	@$(BUILD)/gen/seccomp_compile >$@

-include $(wildcard $(BUILD)/obj/*.d $(BUILD)/obj/*/*.d $(BUILD)/gen/*.d)
