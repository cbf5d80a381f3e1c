#include "net/link.h"

#include "exec/channel.h"
#include "exec/fd.h"

#include <fcntl.h>
#include <string.h>

static int relay = -1;

void link_adopt(int new_relay) {
    fd_close(&relay);
    relay = new_relay;
}

int link_descriptor(void) {
    return relay;
}

int link_dial(int connection, const char *target) {
    struct message order = {
        .header = {.kind = LINK_DIAL, .size = (uint32_t)strlen(target)},
        .payload = (char *)target,
        .fds = {connection},
        .fd_count = 1,
    };
    return channel_send(relay, &order);
}

// publisher PROC: takes the descriptor that came with the last message for a link to a publisher.
// It stays open as long as the supervisor lives.
static int step_publisher(struct worker *worker, char **args) {
    SCOPED_FD int proc = open(args[0], O_PATH | O_CLOEXEC);
    SCOPED_FD int user = openat(proc, "self/ns/user", O_RDONLY | O_CLOEXEC);
    SCOPED_FD int network = openat(proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
    struct message offer = {.header.kind = LINK_NAMESPACES, .fds = {user, network}, .fd_count = 2};
    return user < 0 || network < 0 ? -1 : channel_send(fd_take(&worker->streams[0]), &offer);
}

const struct step link_steps[] = {
    {"publisher", 1, step_publisher},
    {0},
};
