#include "net/listeners.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

// In every network namespace. A server may be bound to that device.
enum { LOOPBACK_INDEX = 1 };

// Kept, since every connection to the host's loopback asks.
static int kernel = -1;

bool listeners_have(int family, uint16_t port) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 wanted;
    } request = {
        .header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
        .wanted = {.sdiag_family = (uint8_t)family,
                   .sdiag_protocol = IPPROTO_TCP,
                   .id.idiag_sport = htons(port),
                   .id.idiag_if = LOOPBACK_INDEX,
                   .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    if (family == AF_INET)
        request.wanted.id.idiag_src[0] = htonl(INADDR_LOOPBACK);
    else
        memcpy(request.wanted.id.idiag_src, &in6addr_loopback, sizeof in6addr_loopback);
    if (kernel < 0)
        kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    // The answer is one message, the socket or an error, and its header tells which.
    struct nlmsghdr answer;
    return kernel >= 0 && send(kernel, &request, sizeof request, 0) >= 0 &&
           recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
           answer.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}
