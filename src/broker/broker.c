#include "broker/broker.h"

#include "broker/given.h"
#include "broker/guard.h"
#include "broker/open_how.h"
#include "broker/operations.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "broker/write_lock.h"
#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/worker.h"
#include "linux/confine.h"
#include "net/entrance.h"
#include "net/link.h"
#include "net/resolver.h"

#include <errno.h>
#include <poll.h>

enum { CALLS, RESOLVER, ENTRANCE, RELAY };

static int listener = -1;
static int to_pcsh = -1;

static long (*const operations[])(struct call *) = {
    [TRAP_OPEN] = broker_open,        [TRAP_MKDIR] = broker_create,
    [TRAP_MKNOD] = broker_create,     [TRAP_SYMLINK] = broker_create,
    [TRAP_LINK] = broker_link,        [TRAP_RENAME] = broker_rename,
    [TRAP_UNLINK] = broker_unlink,    [TRAP_CHMOD] = broker_change,
    [TRAP_CHOWN] = broker_change,     [TRAP_UTIME] = broker_change,
    [TRAP_UTIMES] = broker_change,    [TRAP_UTIMENS] = broker_change,
    [TRAP_UTIMENS64] = broker_change, [TRAP_TRUNCATE] = broker_change,
    [TRAP_SETXATTR] = broker_change,  [TRAP_REMOVEXATTR] = broker_change,
    [TRAP_ACCESS] = broker_access,    [TRAP_BIND] = broker_bind,
    [TRAP_CONNECT] = broker_connect,  [TRAP_SOCKETCALL] = broker_socketcall,
    [TRAP_LIMIT] = broker_limit,
};

static bool needs_rules(const struct call *call) {
    if (call->operation == TRAP_OPEN)
        return call->flags & (O_ACCMODE | O_CREAT | O_TRUNC);
    return call->operation != TRAP_CONNECT && call->operation != TRAP_LIMIT;
}

static long attempt(struct call *call) {
    enum { MAX_TRIES = 64 };
    for (int i = 0; i < MAX_TRIES; i++) {
        long result = operations[call->operation](call);
        if (result != -ENTRY_CHANGED)
            return result;
    }
    // The host has mounted or unmounted something there, and the sandbox keeps what it had.
    return -ESTALE;
}

static void carry_out(struct call *call) {
    write_lock_serve(call);
    // Lua sends the rules at the first write. Without them, the call fails.
    long result = !guard_has_rules() && needs_rules(call)
                      ? questions_ask(call, &(struct question){"rules", "", ""}, -EIO)
                      : attempt(call);
    write_lock_release();
    call_finish(call, result);
}

static void take_call(void) {
    static bool is_first = true;
    struct call call;
    if (call_receive(&call, listener) < 0)
        return;
    if (is_first && call_is_unreadable(&call)) {
        call_finish(&call, questions_ask(&call, &(struct question){"blind", "", ""}, -EPERM));
    } else {
        long refusal = call.operation == TRAP_OPEN_HOW ? open_how_unpack(&call) : 0;
        if (refusal)
            call_finish(&call, refusal);
        else
            carry_out(&call);
    }
    is_first = false;
}

static void take_answer(struct worker *worker, struct message *answer) {
    struct call call;
    long refusal;
    int failed = 0;
    if (answer->fd_count == 1)
        link_adopt(fd_take(&answer->fds[0]));
    if (answer->header.size > 0) {
        umask(0);
        failed = powers_raise() < 0 || worker_run_steps(worker, answer) < 0 ? errno : 0;
        powers_lower();
    }
    int verdict = failed ? failed : answer->header.detail;
    bool is_yes = verdict == ANSWER_TRY_AGAIN || verdict == ANSWER_MADE;
    if (questions_take(answer->header.value, is_yes, &call, &refusal) < 0 || listener < 0)
        return;
    call.has_new_file = verdict == ANSWER_MADE;
    if (is_yes && call_is_waiting(&call))
        carry_out(&call);
    else
        call_finish(&call, verdict > 0 ? -verdict : verdict == ANSWER_DONE ? 0 : refusal);
}

static void lose_channel(void) {
    to_pcsh = -1;
    questions_send_lasting_to(link_descriptor());
}

static void watch(struct pollfd events[ATTENDANT_EVENTS], bool paused) {
    events[CALLS] = (struct pollfd){.fd = paused ? -1 : listener, .events = POLLIN};
    events[RESOLVER] = (struct pollfd){.fd = resolver_descriptor(), .events = POLLIN};
    events[ENTRANCE] = (struct pollfd){.fd = entrance_descriptor(), .events = POLLIN};
    events[RELAY] = (struct pollfd){.fd = link_descriptor(), .events = POLLIN};
}

// All that waits, so that a report is with pcsh before the exit that it led to.
static void hear_relay(void) {
    do {
        struct message message;
        if (channel_receive(link_descriptor(), &message) < 0) {
            link_adopt(-1);
            if (to_pcsh < 0)
                lose_channel();
            return;
        }
        if (message.header.kind == MESSAGE_QUESTION)
            channel_send(to_pcsh, &message);
        else if (message.header.size == 0)
            take_answer(NULL, &message);
        channel_release(&message);
    } while (fd_available(link_descriptor()) > 0);
}

static void serve(const struct pollfd events[ATTENDANT_EVENTS]) {
    if (events[RESOLVER].revents)
        resolver_serve();
    if (events[ENTRANCE].revents)
        entrance_turn_away();
    if (events[RELAY].revents)
        hear_relay();
    if (events[CALLS].revents & POLLIN)
        take_call();
    else if (events[CALLS].revents)
        fd_close(&listener);
}

// broker user|root [CAPABILITY]...: has the supervisor serve the command that `spawn` starts.
static int step_broker(struct worker *worker, char **args) {
    static const struct attendant attendant = {powers_lower, watch, serve, take_answer,
                                               lose_channel};
    worker->attendant = &attendant;
    uint64_t capabilities = confine_capability_mask(args + 1);
    powers_set_up(capabilities, steps_has_word(args, "root"));
    if (powers_include_other_users())
        given_note(worker->streams);
    to_pcsh = worker->channel;
    questions_send_to(to_pcsh);
    return 0;
}

// trap PROGRAM: in the launcher, loads that filter. What it traps goes to the broker.
static int step_trap(struct worker *worker, char **args) {
    // Once the broker has a call, only a fatal signal ends it, so that none is carried out twice.
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    if ((listener = confine_load_filter(args[0], flags)) < 0)
        return -1;
    call_share_cpu(listener, true);
    return 0;
}

const struct step broker_steps[] = {
    {"broker", 1, step_broker},
    {"trap", 1, step_trap},
    {0},
};
