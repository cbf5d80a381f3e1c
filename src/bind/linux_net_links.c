#include "bind/linux_net_links.h"

#include "bind/descriptors.h"
#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/job.h"
#include "exec/worker.h"
#include "linux/descriptors.h"
#include "net/link.h"

#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *const kind_names[] = {"steps", "answer",     "question", "settings",
                                         "dial",  "namespaces", "welcome",  NULL};
static const uint32_t kinds[] = {MESSAGE_STEPS, MESSAGE_ANSWER,  MESSAGE_QUESTION, LINK_SETTINGS,
                                 LINK_DIAL,     LINK_NAMESPACES, LINK_WELCOME};

static int channel_of(lua_State *L) {
    const struct job *job = luaL_checkudata(L, 1, "pcsh.job");
    lua_pushinteger(L, job->channel);
    return 1;
}

static int send_message(lua_State *L) {
    size_t size;
    struct message message = {.header.kind = kinds[luaL_checkoption(L, 2, NULL, kind_names)]};
    message.payload = (char *)luaL_optlstring(L, 3, "", &size);
    message.header.size = (uint32_t)size;
    if (!lua_isnoneornil(L, 4))
        message.fds[message.fd_count++] = descriptor_at(L, 4);
    lua_pushboolean(L, channel_send(descriptor_at(L, 1), &message) == 0);
    return 1;
}

static int send_answer(lua_State *L) {
    int verdict = lua_toboolean(L, 3) ? ANSWER_TRY_AGAIN : ANSWER_NO_CHANGE;
    channel_tell(descriptor_at(L, 1), MESSAGE_ANSWER, (int)luaL_checkinteger(L, 2), verdict);
    return 0;
}

static int receive_message(lua_State *L) {
    struct message message;
    if (channel_receive(descriptor_at(L, 1), &message) < 0)
        return 0;
    int index = 0;
    while (kind_names[index] && kinds[index] != message.header.kind)
        index++;
    lua_pushstring(L, kind_names[index]);
    lua_pushlstring(L, message.payload, message.header.size);
    lua_pushinteger(L, message.header.value);
    int count = message.fd_count;
    for (int i = 0; i < count; i++)
        lua_pushinteger(L, fd_take(&message.fds[i]));
    channel_release(&message);
    return 3 + count;
}

static int set_blocking(lua_State *L) {
    fcntl(descriptor_at(L, 1), F_SETFL, 0);
    return 0;
}

static int listen_for_links(lua_State *L) {
    const char *name = luaL_checkstring(L, 2);
    int folder = open(luaL_checkstring(L, 1), O_PATH | O_DIRECTORY | O_CLOEXEC);
    int listener = descriptor_listen_in(folder, name, SOCK_STREAM);
    fd_close(&folder);
    return push_descriptor(L, listener);
}

static int connect_link(lua_State *L) {
    return push_descriptor(L, worker_connect(luaL_checkstring(L, 1), luaL_checkstring(L, 2)));
}

void bind_net_links(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"channel_of", channel_of},     {"send", send_message},
        {"answer", send_answer},        {"receive", receive_message},
        {"set_blocking", set_blocking}, {"listen_for_links", listen_for_links},
        {"connect_link", connect_link}, {0},
    };
    luaL_setfuncs(L, functions, 0);
}
