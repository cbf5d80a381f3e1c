#include "net/endpoint.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

enum { V4_AT = 12 };

bool endpoint_read(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size) {
    union endpoint_address copy = {0};
    memcpy(&copy, address, size < sizeof copy ? size : sizeof copy);
    if (copy.any.sa_family == AF_INET && size >= sizeof copy.v4) {
        *endpoint = (struct endpoint){ENDPOINT_V4(0, 0, 0, 0), ntohs(copy.v4.sin_port)};
        memcpy(endpoint->ip.s6_addr + V4_AT, &copy.v4.sin_addr, sizeof copy.v4.sin_addr);
        return true;
    }
    *endpoint = (struct endpoint){copy.v6.sin6_addr, ntohs(copy.v6.sin6_port)};
    return copy.any.sa_family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id);
}

bool endpoint_of_socket(struct endpoint *endpoint, int socket) {
    union endpoint_address address = {0};
    socklen_t size = sizeof address;
    return getsockname(socket, &address.any, &size) == 0 &&
           endpoint_read(endpoint, &address.any, size);
}

socklen_t endpoint_write(const struct endpoint *endpoint, int family, union endpoint_address *out) {
    if (family == AF_INET6) {
        out->v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = htons(endpoint->port), .sin6_addr = endpoint->ip};
        return sizeof out->v6;
    }
    out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
    memcpy(&out->v4.sin_addr, endpoint->ip.s6_addr + V4_AT, sizeof out->v4.sin_addr);
    return sizeof out->v4;
}

bool endpoint_equals(const struct endpoint *one, const struct endpoint *other) {
    return one->port == other->port && IN6_ARE_ADDR_EQUAL(&one->ip, &other->ip);
}

bool endpoint_is_v4(const struct endpoint *endpoint) {
    return IN6_IS_ADDR_V4MAPPED(&endpoint->ip);
}

bool endpoint_is_loopback(const struct endpoint *endpoint) {
    if (endpoint_is_v4(endpoint))
        return endpoint->ip.s6_addr[V4_AT] == IN_LOOPBACKNET || endpoint->ip.s6_addr32[3] == 0;
    return IN6_IS_ADDR_LOOPBACK(&endpoint->ip) || IN6_IS_ADDR_UNSPECIFIED(&endpoint->ip);
}

void endpoint_skip_pacing(int socket) {
    setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
}

void endpoint_text(const struct endpoint *endpoint, char *text, size_t room) {
    char ip[INET6_ADDRSTRLEN];
    bool v4 = endpoint_is_v4(endpoint);
    inet_ntop(v4 ? AF_INET : AF_INET6, endpoint->ip.s6_addr + (v4 ? V4_AT : 0), ip, sizeof ip);
    snprintf(text, room, v4 ? "%s:%u" : "[%s]:%u", ip, endpoint->port);
}

bool endpoint_is_own_peer(int socket) {
    struct endpoint own;
    struct endpoint peer;
    union endpoint_address address = {0};
    socklen_t size = sizeof address;
    return getpeername(socket, &address.any, &size) == 0 &&
           endpoint_read(&peer, &address.any, size) && endpoint_of_socket(&own, socket) &&
           endpoint_equals(&own, &peer);
}
