#include "net/interface.h"

#include "exec/fd.h"

#include <linux/rtnetlink.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

enum { LOOPBACK_INDEX = 1 };

const struct in6_addr interface_v4 = ENDPOINT_V4(198, 18, 0, 1);
const struct in6_addr interface_v6 = {.s6_addr = {0xfd, 'p', 'c', 's', 'h', [15] = 1}};

// The kernel has carried out the request when `send` returns.
static void add(int kernel, uint8_t family, const uint8_t *address, size_t size, uint8_t prefix) {
    struct request {
        struct nlmsghdr header;
        struct ifaddrmsg what;
        struct rtattr attribute;
        uint8_t address[16];
    } request = {
        .header = {.nlmsg_len = (uint32_t)(offsetof(struct request, address) + size),
                   .nlmsg_type = RTM_NEWADDR,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_EXCL},
        .what = {family, prefix, IFA_F_NODAD, RT_SCOPE_UNIVERSE, LOOPBACK_INDEX},
        .attribute = {(uint16_t)RTA_LENGTH(size), IFA_LOCAL},
    };
    memcpy(request.address, address, size);
    send(kernel, &request, request.header.nlmsg_len, 0);
}

void interface_add_addresses(void) {
    SCOPED_FD int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    // On loopback the whole of an IPv4 prefix is local, and this one takes in 198.19.0.0/16.
    add(kernel, AF_INET, interface_v4.s6_addr + 12, 4, 15);
    add(kernel, AF_INET6, interface_v6.s6_addr, 16, 128);
}

bool interface_has(const struct endpoint *endpoint) {
    return IN6_ARE_ADDR_EQUAL(&endpoint->ip, &interface_v4) ||
           IN6_ARE_ADDR_EQUAL(&endpoint->ip, &interface_v6);
}
