# Debian's libraries, for the linux and portable builds.

LUA ?= lua5.4
SYSTEM_FLAGS = -D_GNU_SOURCE -fstack-clash-protection $(shell pkg-config --cflags lua5.4)
LINK_FLAGS := -Wl,-z,relro,-z,now,--as-needed

# Each shared library would cost every start about 0.2 ms. Lua's symbols are exported for users'
# own C modules.
PROGRAM_LIBS = -Wl,-Bstatic -llua5.4-luv -llua5.4-cjson -llua5.4 \
	$(filter -luv% -l:libuv%,$(shell pkg-config --libs libuv-static)) -Wl,-Bdynamic -lm \
	'-Wl,--export-dynamic-symbol=lua_*' '-Wl,--export-dynamic-symbol=luaL_*'

all: $(BUILD)/lib/pcsh/host.so

# The same C as a Lua module, for the unit specs.
$(BUILD)/lib/pcsh/host.so: $(HOST_OBJECTS)
	@mkdir -p $(@D)
	@$(LINK) -fPIC -shared -o $@ $^ -llua5.4-luv -luv
