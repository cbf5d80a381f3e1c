// A server and its clients, for timing a network.
//
//   tcp-load serve            prints a port of 127.0.0.1, and serves there until stdin ends
//   tcp-load down|up PORT MIB prints the seconds that it took to move so much
//   tcp-load connect PORT N   prints the median seconds from `socket` to a reply, then the first's

#include <err.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char block[128 << 10];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct sockaddr_in loopback(long port) {
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static void move(int peer, char direction, long bytes) {
    for (ssize_t moved = 1; bytes > 0; bytes -= moved) {
        size_t size = (size_t)bytes < sizeof block ? (size_t)bytes : sizeof block;
        moved = direction == 'r' ? read(peer, block, size) : write(peer, block, size);
        if (moved <= 0)
            err(1, "the connection broke");
    }
}

// A client says how many bytes it will send, and how many it wants back.
_Noreturn static void serve(void) {
    struct sockaddr_in address = loopback(0);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, &address, sizeof address) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, &address, &(socklen_t){sizeof address}) < 0)
        err(1, "cannot listen");
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    struct pollfd events[] = {{listener, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    while (poll(events, 2, -1) > 0 && !events[1].revents) {
        long sizes[2];
        int peer = accept(listener, NULL, NULL);
        if (recv(peer, sizes, sizeof sizes, MSG_WAITALL) == sizeof sizes) {
            move(peer, 'r', sizes[0]);
            move(peer, 'w', sizes[1]);
        }
        close(peer);
    }
    exit(0);
}

static double exchange(long port, long up, long down) {
    struct sockaddr_in address = loopback(port);
    double started = now();
    int peer = socket(AF_INET, SOCK_STREAM, 0);
    const long sizes[] = {up, down};
    if (connect(peer, &address, sizeof address) < 0 || write(peer, sizes, sizeof sizes) < 0)
        err(1, "cannot connect");
    move(peer, 'w', up);
    move(peer, 'r', down);
    double seconds = now() - started;
    close(peer);
    return seconds;
}

static int compare(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv) {
    if (argc == 2)
        serve();
    long port = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    double *times = count > 0 ? calloc((size_t)count, sizeof *times) : NULL;
    if (!times)
        errx(2, "see the usage at the top of tcp_load.c");
    // A run's first connection also starts its relay.
    double first = exchange(port, 0, 1);
    if (strcmp(argv[1], "connect") == 0) {
        for (long i = 0; i < count; i++)
            times[i] = exchange(port, 0, 1);
        qsort(times, (size_t)count, sizeof *times, compare);
        printf("%.9f %.9f\n", times[count / 2], first);
    } else {
        long bytes = count << 20;
        printf("%.9f\n", argv[1][0] == 'u' ? exchange(port, bytes, 1) : exchange(port, 0, bytes));
    }
    free(times);
    return 0;
}
