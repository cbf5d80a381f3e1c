# Homebrew's Lua 5.4 and libuv. Homebrew has no lua-cjson, and its luv is for other versions of
# Lua, so those two are compiled here from LuaRocks' sources. Keep to GNU Make 3.81, which is macOS's.

BREW := $(shell brew --prefix)/opt
ROCKS := .tools/rocks
LUA ?= $(BREW)/lua@5.4/bin/lua
SYSTEM_FLAGS := -D_DARWIN_C_SOURCE -isystem $(BREW)/lua@5.4/include/lua \
	-isystem $(BREW)/libuv/include -isystem $(ROCKS)
PROGRAM_LIBS := -L$(BREW)/lua@5.4/lib -L$(BREW)/libuv/lib -llua -luv
LIBRARY_OBJECTS := $(patsubst %,$(BUILD)/rocks/%.o,luv/luv cjson/lua_cjson cjson/strbuf cjson/fpconv)
SET_UP := $(ROCKS)/ready
DEPS := true

$(SET_UP): scripts/deps-macos
	@scripts/deps-macos $(ROCKS)
	@touch $@

$(LIBRARY_OBJECTS): $(BUILD)/rocks/%.o: $(SET_UP)
	@mkdir -p $(@D)
	@echo "compile $*.c"
	@$(CC) $(SYSTEM_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(ROCKS)/$*.c
