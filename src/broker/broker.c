#include "broker/broker.h"

#include "broker/guard.h"
#include "broker/operations.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/worker.h"
#include "linux/confine.h"
#include "net/entrance.h"
#include "net/link.h"
#include "net/resolver.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

// From Linux 6.6: the caller and the broker hand one CPU back and forth.
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
enum { SYNC_WAKE_UP = 1 };

enum { SUPERVISOR, COMMAND };
enum { RESOLVER, ENTRANCE, RELAY };

static int handover[2] = {-1, -1};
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
};

static bool needs_rules(const struct call *call) {
    if (call->operation == TRAP_OPEN)
        return call->flags & (O_ACCMODE | O_CREAT | O_TRUNC);
    return call->operation != TRAP_CONNECT;
}

static void carry_out(struct call *call) {
    // Lua sends the rules at the first write. Without them, the call fails.
    long result = !guard_has_rules() && needs_rules(call)
                      ? questions_ask(call, &(struct question){"rules", "", ""}, -EIO)
                      : operations[call->operation](call);
    guard_unlock();
    call_finish(call, result);
}

static int interest(void) {
    return listener >= 0 ? listener : handover[SUPERVISOR];
}

static void take_listener(void) {
    struct message offer;
    if (channel_receive(handover[SUPERVISOR], &offer) == 0 && offer.fd_count == 1 &&
        powers_lower() == 0) {
        listener = fd_take(&offer.fds[0]);
        ioctl(listener, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
    }
    channel_release(&offer);
    fd_close(&handover[SUPERVISOR]);
    fd_close(&handover[COMMAND]);
}

static void advance(short events) {
    struct call call;
    if (listener < 0)
        take_listener();
    else if (!(events & POLLIN))
        fd_close(&listener);
    else if (call_receive(&call, listener) == 0)
        carry_out(&call);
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
        if (powers_lower() < 0)
            fd_close(&listener);
    }
    int verdict = failed ? failed : answer->header.detail;
    if (questions_take(answer->header.value, verdict == ANSWER_TRY_AGAIN, &call, &refusal) < 0 ||
        listener < 0)
        return;
    if (verdict == ANSWER_TRY_AGAIN && call_is_waiting(&call))
        carry_out(&call);
    else
        call_finish(&call, verdict > 0 ? -verdict : verdict == ANSWER_DONE ? 0 : refusal);
}

static void lose_channel(void) {
    to_pcsh = -1;
    questions_send_lasting_to(link_descriptor());
}

static void watch(struct pollfd more[ATTENDANT_MORE]) {
    more[RESOLVER] = (struct pollfd){.fd = resolver_descriptor(), .events = POLLIN};
    more[ENTRANCE] = (struct pollfd){.fd = entrance_descriptor(), .events = POLLIN};
    more[RELAY] = (struct pollfd){.fd = link_descriptor(), .events = POLLIN};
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

static void serve(const struct pollfd more[ATTENDANT_MORE]) {
    if (more[RESOLVER].revents)
        resolver_serve();
    if (more[ENTRANCE].revents)
        entrance_turn_away();
    if (more[RELAY].revents)
        hear_relay();
}

// broker user|root [CAPABILITY]...: has the supervisor serve the command that `spawn` starts.
static int step_broker(struct worker *worker, char **args) {
    static const struct attendant attendant = {interest,     advance, take_answer,
                                               lose_channel, watch,   serve};
    worker->attendant = &attendant;
    powers_set_up(confine_capability_mask(args + 1), steps_has_word(args, "root"));
    to_pcsh = worker->channel;
    questions_send_to(to_pcsh);
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, handover);
}

// trap PROGRAM: loads that filter, and hands what it traps to the broker.
static int step_trap(struct worker *worker, char **args) {
    // Once the broker has a call, only a fatal signal ends it, so that none is carried out twice.
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    SCOPED_FD int made = confine_load_filter(args[0], flags);
    struct message offer = {.fds = {made}, .fd_count = 1};
    return made < 0 ? -1 : channel_send(handover[COMMAND], &offer);
}

const struct step broker_steps[] = {
    {"broker", 1, step_broker},
    {"trap", 1, step_trap},
    {0},
};
