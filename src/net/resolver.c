#include "net/resolver.h"

#include "exec/fd.h"
#include "net/names.h"
#include "net/no_search.h"

#include <fcntl.h>
#include <stdio.h>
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

socklen_t resolver_address(int family, union endpoint_address *address) {
    return endpoint_write(&place, family, address);
}

bool resolver_is_at(const struct endpoint *endpoint) {
    return endpoint_equals(endpoint, &place);
}

// resolver FILE: starts it, and writes a resolv.conf that names it.
static int step_resolver(struct worker *worker, char **args) {
    SCOPED_FD int file = open(args[0], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0 || open_server() < 0)
        return -1;
    char text[64];
    int size = snprintf(text, sizeof text, "nameserver 127.0.0.%d\n" RESOLVER_NO_SEARCH,
                        place.ip.s6_addr[LAST_BYTE]);
    return fd_write_all(file, text, (size_t)size);
}

// no_resolver: where nobody would serve it, so that a query fails at once.
static int step_no_resolver(struct worker *worker, char **args) {
    resolver_leave();
    return 0;
}

const struct step resolver_steps[] = {
    {"resolver", 1, step_resolver},
    {"no_resolver", 0, step_no_resolver},
    {0},
};
