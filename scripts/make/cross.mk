# A check, on Linux, that the C compiles for arm64 macOS and asks its C library for nothing that it
# lacks. Lua and libuv are empty stand-ins, so the program can't be run.

LUA ?= lua5.4
CC := .tools/zig/bin/zig cc -target aarch64-macos
export ZIG_GLOBAL_CACHE_DIR := $(CURDIR)/$(BUILD)/cache
export ZIG_LOCAL_CACHE_DIR := $(ZIG_GLOBAL_CACHE_DIR)
SYSTEM_FLAGS := -D_DARWIN_C_SOURCE -isystem $(BUILD)/include
LIBRARY_OBJECTS := $(BUILD)/gen/stand_ins.o
SET_UP := $(BUILD)/include

# Only these, since the rest of /usr/include is Linux's.
$(SET_UP):
	@mkdir -p $@
	@ln -s /usr/include/uv.h /usr/include/uv /usr/include/lua5.4/* $@
	@touch $@/lua5.4-deb-multiarch.h

$(BUILD)/gen/stand_ins.c: $(patsubst $(BUILD)/%,$(PORTABLE_BUILD)/%,$(PROGRAM_OBJECTS) $(HOST_OBJECTS))
	@mkdir -p $(@D)
	@nm --undefined-only --just-symbols $^ | sort -u | grep -E '^(lua|luv_|uv_)' | \
		grep -v pcsh | sed 's/.*/void &(void) {}/' >$@
