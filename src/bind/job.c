#include "exec/job.h"

#include "bind/failure.h"
#include "bind/heap.h"
#include "bind/host.h"
#include "exec/channel.h"
#include "exec/fd.h"

#include <errno.h>
#include <lauxlib.h>
#include <luv/luv.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define JOB_TYPE "pcsh.job"

enum { MAX_NAMESPACES = 8, MAX_QUESTION_WORDS = 8 };

struct bound_job {
    struct job job;
    lua_State *main; // callbacks run here, never in the coroutine that started the job
    int options;     // a reference to the table that holds them
};

static struct bound_job *new_job(lua_State *L) {
    struct bound_job *bound = lua_newuserdatauv(L, sizeof *bound, 0);
    *bound = (struct bound_job){.options = LUA_NOREF};
    luaL_setmetatable(L, JOB_TYPE);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    bound->main = lua_tothread(L, -1);
    lua_pop(L, 1);
    return bound;
}

static struct bound_job *check_job(lua_State *L) {
    return luaL_checkudata(L, 1, JOB_TYPE);
}

static int fork_worker(lua_State *L) {
    char *namespaces[MAX_NAMESPACES + 1] = {0};
    luaL_argcheck(L, lua_gettop(L) <= MAX_NAMESPACES, 1, "too many namespaces");
    for (int i = 0; i < lua_gettop(L); i++)
        namespaces[i] = (char *)luaL_checkstring(L, i + 1);
    struct job *job = &new_job(L)->job;
    heap_hide_from_forks(true);
    int error = job_fork(job, namespaces) < 0 ? errno : 0;
    heap_hide_from_forks(false);
    return error ? bind_failure(L, error) : 1;
}

static int connect_worker(lua_State *L) {
    const char *folder = luaL_checkstring(L, 1);
    const char *name = luaL_checkstring(L, 2);
    int result = job_connect(&new_job(L)->job, folder, name);
    return result < 0 ? bind_failure(L, errno) : 1;
}

// Adds the value on top of the stack, and pops it.
static void add_word(lua_State *L, luaL_Buffer *buffer) {
    size_t size;
    const char *word = lua_tolstring(L, -1, &size);
    if (!word || strlen(word) != size)
        luaL_error(L, "a step's words are numbers, or strings without NUL");
    luaL_addvalue(buffer);
    luaL_addchar(buffer, '\0');
}

// Pushes the steps at index 2 in their wire form.
static const char *encode_steps(lua_State *L, size_t *size) {
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_pushnil(L);
    int step = lua_gettop(L);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (lua_Integer i = 1; lua_geti(L, 2, i) != LUA_TNIL; i++) {
        lua_replace(L, step);
        lua_Integer count = luaL_len(L, step);
        lua_pushinteger(L, count);
        add_word(L, &buffer);
        for (lua_Integer word = 1; word <= count; word++) {
            lua_geti(L, step, word);
            add_word(L, &buffer);
        }
    }
    lua_pop(L, 1);
    luaL_pushresult(&buffer);
    return lua_tolstring(L, -1, size);
}

static lua_State *push_callback(struct bound_job *bound, const char *name) {
    lua_State *L = bound->main;
    lua_checkstack(L, LUA_MINSTACK);
    lua_rawgeti(L, LUA_REGISTRYINDEX, bound->options);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
    return L;
}

static void on_chunk(struct capture *capture, const char *bytes, size_t size) {
    struct bound_job *bound = capture->owner;
    lua_State *L = push_callback(bound, "on_output");
    lua_pushlstring(L, bytes, size);
    lua_pushstring(L, capture == bound->job.captures ? "stdout" : "stderr");
    luv_cfpcall(L, 2, 0, 0);
}

static void on_question(struct job *job, int number, const char *words, size_t size) {
    lua_State *L = push_callback((struct bound_job *)job, "on_question");
    int count = 1;
    lua_pushinteger(L, number);
    for (const char *word = words; word < words + size && count < MAX_QUESTION_WORDS; count++) {
        lua_pushstring(L, word);
        word += strlen(word) + 1;
    }
    luv_cfpcall(L, count, 0, 0);
}

static void set_integer(lua_State *L, const char *key, lua_Integer value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static void set_capture(lua_State *L, const char *key, const char *size_key,
                        const struct capture *capture) {
    lua_pushlstring(L, capture->kept, capture->size);
    lua_setfield(L, -2, key);
    set_integer(L, size_key, (lua_Integer)capture->total);
}

static void on_done(struct job *job) {
    const struct job_outcome *outcome = &job->outcome;
    lua_State *L = push_callback((struct bound_job *)job, "on_done");
    lua_createtable(L, 0, 8);
    if (outcome->exited && WIFSIGNALED(outcome->status))
        set_integer(L, "signal", WTERMSIG(outcome->status));
    else if (outcome->exited)
        set_integer(L, "status", WEXITSTATUS(outcome->status));
    lua_pushboolean(L, outcome->timed_out);
    lua_setfield(L, -2, "timed_out");
    lua_pushboolean(L, outcome->lingers);
    lua_setfield(L, -2, "lingers");
    lua_pushboolean(L, outcome->stopping);
    lua_setfield(L, -2, "stopping");
    set_capture(L, "stdout", "stdout_bytes", &job->captures[0]);
    set_capture(L, "stderr", "stderr_bytes", &job->captures[1]);
    if (outcome->failed_step) {
        set_integer(L, "failed_step", outcome->failed_step);
        bind_failure(L, outcome->error);
        lua_setfield(L, -4, "errno");
        lua_setfield(L, -3, "reason");
        lua_pop(L, 1);
        lua_pushstring(L, outcome->detail[0] ? outcome->detail : NULL);
        lua_setfield(L, -2, "detail");
    }
    luv_cfpcall(L, 1, 0, 0);
}

static int method_send(lua_State *L) {
    struct job *job = &check_job(L)->job;
    size_t size;
    const char *steps = encode_steps(L, &size);
    luaL_argcheck(L, job->channel >= 0, 1, "the job is closed");
    job_send(job, steps, size);
    return 0;
}

static uv_loop_t *find_loop(struct job *job) {
    lua_State *L = ((struct bound_job *)job)->main;
    lua_checkstack(L, LUA_MINSTACK);
    luaL_requiref(L, "luv", luaopen_luv, false);
    lua_pop(L, 1);
    return luv_loop(L);
}

static int method_start(lua_State *L) {
    static const char *const names[] = {"stdin", "stdout", "stderr"};
    static const char *const modes[] = {"inherit", "null", "pipe", NULL};
    struct bound_job *bound = check_job(L);
    luaL_argcheck(L, bound->job.channel >= 0 && !bound->job.on_done, 1, "the job is used up");
    luaL_checktype(L, 3, LUA_TTABLE);
    struct job_streams streams = {0};
    for (int i = 0; i < 3; i++) {
        lua_getfield(L, 3, names[i]);
        streams.modes[i] = (enum job_stream)luaL_checkoption(L, -1, "null", modes);
    }
    lua_getfield(L, 3, "input");
    streams.input = luaL_optlstring(L, -1, "", &streams.input_size);
    lua_getfield(L, 3, "limit");
    size_t limit = (size_t)luaL_optinteger(L, -1, 0);
    bool streamed = lua_getfield(L, 3, "on_output") != LUA_TNIL;
    for (int i = 0; i < 2; i++)
        bound->job.captures[i] = (struct capture){
            .limit = limit, .on_chunk = streamed ? on_chunk : NULL, .owner = bound};
    size_t size;
    const char *steps = encode_steps(L, &size);
    lua_pushvalue(L, 3);
    bound->options = luaL_ref(L, LUA_REGISTRYINDEX);
    bound->job.on_done = on_done;
    bound->job.on_question = on_question;
    bound->job.find_loop = find_loop;
    if (job_start(&bound->job, steps, size, &streams) < 0)
        return bind_failure(L, errno);
    lua_pushboolean(L, true);
    return 1;
}

static int method_answer(lua_State *L) {
    static const char *const names[] = {"again",  "unchanged", "done", "made",
                                        "EACCES", "ENOENT",    NULL};
    static const int verdicts[] = {ANSWER_TRY_AGAIN, ANSWER_NO_CHANGE, ANSWER_DONE,
                                   ANSWER_MADE,      EACCES,           ENOENT};
    struct job *job = &check_job(L)->job;
    int number = (int)luaL_checkinteger(L, 3);
    int verdict = verdicts[luaL_checkoption(L, 4, NULL, names)];
    size_t size;
    const char *steps = encode_steps(L, &size);
    job_answer(job, number, verdict, steps, size);
    return 0;
}

static int method_hold(lua_State *L) {
    job_hold(&check_job(L)->job, lua_toboolean(L, 2));
    return 0;
}

static int method_pause(lua_State *L) {
    job_pause(&check_job(L)->job, lua_toboolean(L, 2));
    return 0;
}

static int begin_question(lua_State *L) {
    lua_pushboolean(L, terminal_begin_question((int)luaL_checkinteger(L, 1)));
    return 1;
}

static int unread_bytes(lua_State *L) {
    struct stat info;
    int fd = (int)luaL_checkinteger(L, 1);
    bool is_pipe = fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode);
    lua_pushinteger(L, is_pipe ? (lua_Integer)fd_available(fd) : 0);
    return 1;
}

static int end_question(lua_State *L) {
    terminal_end_question((int)luaL_checkinteger(L, 1));
    return 0;
}

static int drop_typed(lua_State *L) {
    tcflush((int)luaL_checkinteger(L, 1), TCIFLUSH);
    return 0;
}

static int in_foreground(lua_State *L) {
    lua_pushboolean(L, modes_in_foreground((int)luaL_checkinteger(L, 1)));
    return 1;
}

static int method_pid(lua_State *L) {
    lua_pushinteger(L, check_job(L)->job.pid);
    return 1;
}

static int method_signal(lua_State *L) {
    job_signal(&check_job(L)->job, (int)luaL_checkinteger(L, 2));
    return 0;
}

static int method_cancel(lua_State *L) {
    job_cancel(&check_job(L)->job, (int)luaL_checkinteger(L, 2));
    return 0;
}

static int method_close(lua_State *L) {
    struct bound_job *bound = check_job(L);
    job_close(&bound->job, lua_toboolean(L, 2));
    luaL_unref(L, LUA_REGISTRYINDEX, bound->options);
    bound->options = LUA_NOREF;
    return 0;
}

void bind_job(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"answer", method_answer},
        {"hold", method_hold},
        {"send", method_send},
        {"start", method_start},
        {"pid", method_pid},
        {"signal", method_signal},
        {"cancel", method_cancel},
        {"close", method_close},
        {"pause", method_pause},
        {"__gc", method_close},
        {0},
    };
    static const luaL_Reg functions[] = {
        {"begin_question", begin_question}, {"end_question", end_question},
        {"drop_typed", drop_typed},         {"in_foreground", in_foreground},
        {"fork_worker", fork_worker},       {"connect_worker", connect_worker},
        {"unread_bytes", unread_bytes},     {0}};
    luaL_newmetatable(L, JOB_TYPE);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_setfuncs(L, functions, 0);
}
