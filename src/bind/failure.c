#include "bind/failure.h"

#include <string.h>
#include <uv.h>

int bind_failure(lua_State *L, int error) {
    char name[64];
    lua_pushnil(L);
    lua_pushstring(L, strerror(error));
    lua_pushstring(L, uv_err_name_r(uv_translate_sys_error(error), name, sizeof name));
    return 3;
}
