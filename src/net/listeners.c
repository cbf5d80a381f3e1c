#include "net/listeners.h"

#include "exec/fd.h"
#include "net/endpoint.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <string.h>

static bool is_on_loopback(const struct inet_diag_msg *listener) {
    struct endpoint bound = {.ip = ENDPOINT_V4(0, 0, 0, 0)};
    size_t size = listener->idiag_family == AF_INET ? sizeof(struct in_addr) : sizeof bound.ip;
    memcpy(bound.ip.s6_addr + sizeof bound.ip - size, listener->id.idiag_src, size);
    return endpoint_is_loopback(&bound);
}

bool listeners_have(int family, uint16_t port) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 wanted;
    } request = {
        .header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
        .wanted = {.sdiag_family = (uint8_t)family,
                   .sdiag_protocol = IPPROTO_TCP,
                   .idiag_states = 1 << TCP_LISTEN,
                   .id.idiag_sport = htons(port)},
    };
    struct nlmsghdr answers[256];
    SCOPED_FD int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0 || send(kernel, &request, sizeof request, 0) < 0)
        return false;
    ssize_t size = recv(kernel, answers, sizeof answers, MSG_DONTWAIT);
    for (struct nlmsghdr *answer = answers; size > 0 && NLMSG_OK(answer, (size_t)size);
         answer = NLMSG_NEXT(answer, size))
        if (answer->nlmsg_type == SOCK_DIAG_BY_FAMILY && is_on_loopback(NLMSG_DATA(answer)))
            return true;
    return false;
}
