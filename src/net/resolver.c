#include "net/resolver.h"

#include "exec/fd.h"
#include "linux/mounts.h"
#include "linux/resolve.h"
#include "net/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

enum { DNS_PORT = 53, LAST_BYTE = 15, MAX_PER_TURN = 32 };

static struct endpoint place = {ENDPOINT_V4(127, 0, 0, 53), DNS_PORT};
static int server = -1;

static int open_server(void) {
    // The host's /etc can't be given a file that it lacks, and without one programs ask 127.0.0.1.
    if (faccessat(AT_FDCWD, "/etc/resolv.conf", F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        place.ip.s6_addr[LAST_BYTE] = 1;
    union endpoint_address address;
    socklen_t size = endpoint_write(&place, AF_INET, &address);
    server = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    // So that a name server inside can still have the port on every other address.
    if (server < 0 || setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0)
        return -1;
    return bind(server, &address.any, size);
}

int resolver_open_shared(void) {
    return names_open() < 0 ? -1 : open_server();
}

void resolver_leave(void) {
    fd_close(&server);
}

int resolver_descriptor(void) {
    return server;
}

void resolver_serve(void) {
    for (int i = 0; i < MAX_PER_TURN; i++) {
        uint8_t query[DNS_MAX_PACKET];
        uint8_t reply[DNS_MAX_PACKET];
        union endpoint_address client;
        socklen_t client_size = sizeof client;
        ssize_t got = recvfrom(server, query, sizeof query, 0, &client.any, &client_size);
        if (got < 0)
            return;
        size_t size = dns_reply(query, (size_t)got, reply, names_look_up);
        if (size > 0)
            sendto(server, reply, size, 0, &client.any, client_size);
    }
}

bool resolver_is_at(const struct endpoint *endpoint) {
    return endpoint->port == place.port && IN6_ARE_ADDR_EQUAL(&endpoint->ip, &place.ip);
}

// resolver FILE: starts it, and writes a resolv.conf that names it.
static int step_resolver(struct worker *worker, char **args) {
    SCOPED_FD int file = open(args[0], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0 || open_server() < 0)
        return -1;
    // Every name has an answer, so a search domain would be added to names that are whole.
    char text[48];
    int size = snprintf(text, sizeof text, "nameserver 127.0.0.%d\nsearch .\n",
                        place.ip.s6_addr[LAST_BYTE]);
    return fd_write_all(file, text, (size_t)size);
}

// resolv_conf FILE: after `enter`, mounts it as /etc/resolv.conf. That is often a link to somewhere
// in /run, so the name itself is covered.
static int step_resolv_conf(struct worker *worker, char **args) {
    SCOPED_FD int source = mounts_open_host(args[0]);
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, "/etc/resolv.conf");
    if (target < 0) {
        SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
        target = resolve_or_create(root, "/etc/resolv.conf", S_IFREG | 0644);
    }
    if (source < 0 || target < 0)
        return -1;
    SCOPED_FD int tree = open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &change, sizeof change) < 0)
        return -1;
    return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

const struct step resolver_steps[] = {
    {"resolver", 1, step_resolver},
    {"resolv_conf", 1, step_resolv_conf},
    {0},
};
