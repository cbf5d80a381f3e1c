// The addresses are those that QEMU's user-mode network has unless told otherwise.

#include "exec/fd.h"
#include "guest/give_up.h"
#include "guest/program.h"
#include "net/no_search.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <net/route.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#define OWN_ADDRESS "10.0.2.15"
#define GATEWAY "10.0.2.2"
#define RESOLVER "nameserver 10.0.2.3\n" RESOLVER_NO_SEARCH
#define RESOLVER_FILE "/dev/resolv.conf"

static struct sockaddr address(const char *text) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
    } both = {.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(text)}};
    return both.any;
}

static int configure(int kernel, const char *name, unsigned long what, struct ifreq request) {
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    return ioctl(kernel, what, &request);
}

void network_set_up(void) {
    SCOPED_FD int kernel = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const struct ifreq up = {.ifr_flags = IFF_UP};
    const struct ifreq own = {.ifr_addr = address(OWN_ADDRESS)};
    const struct ifreq mask = {.ifr_netmask = address("255.255.255.0")};
    struct rtentry route = {.rt_dst = address("0.0.0.0"),
                            .rt_genmask = address("0.0.0.0"),
                            .rt_gateway = address(GATEWAY),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    if (configure(kernel, "lo", SIOCSIFFLAGS, up) < 0 ||
        configure(kernel, "eth0", SIOCSIFADDR, own) < 0 ||
        configure(kernel, "eth0", SIOCSIFNETMASK, mask) < 0 ||
        configure(kernel, "eth0", SIOCSIFFLAGS, up) < 0 || ioctl(kernel, SIOCADDRT, &route) < 0)
        give_up("set up the network");

    // The sandbox's own file names a resolver on its loopback, which is not the guest's.
    SCOPED_FD int file = open(RESOLVER_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd_write_all(file, RESOLVER, strlen(RESOLVER)) == 0)
        mount(RESOLVER_FILE, "/etc/resolv.conf", NULL, MS_BIND, NULL);
}
