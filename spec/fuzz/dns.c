// Fuzzes the name server's parser: dns-fuzz SEED RUNS. Build it with ASan and UBSan, and with
// src/net/dns.c and names.c. With -fsanitize=fuzzer -DLIBFUZZER, clang's fuzzer drives it instead.

#include "net/dns.h"
#include "net/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER = 12, RECORD = 12, MAX_INPUT = 600 };

static unsigned long results[16], answers, ignored;
static size_t address_size;

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "dns-fuzz: it is not so that %s\n", what);
        abort();
    }
}

// A name goes into a prompt, and into a request to a proxy.
static enum dns_result checked_lookup(const char *name, bool v6, uint8_t address[16]) {
    size_t length = strlen(name);
    require(length > 0 && length <= DNS_MAX_NAME, "a name's length is in bounds");
    require(strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == length, "a name is plain");
    require(name[0] != '.' && name[length - 1] != '.' && !strstr(name, ".."), "no label is empty");
    address_size = v6 ? 16 : 4;
    enum dns_result result = names_look_up(name, v6, address);
    if (result == DNS_FOUND && !strstr(name, "localhost")) {
        struct endpoint endpoint;
        memcpy(&endpoint.ip, address, sizeof endpoint.ip);
        const char *found = names_find(&endpoint);
        require(found && strcmp(found, name) == 0, "an address leads back to its name");
    }
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *query, size_t size) {
    uint8_t reply[DNS_MAX_PACKET];
    size_t length = dns_reply(query, size, reply, checked_lookup);
    require((length == 0) == (size < HEADER || query[2] & 0x80), "every query has a reply");
    ignored += length == 0;
    if (length == 0)
        return 0;
    size_t record = reply[7] ? RECORD + address_size : 0;
    require(length >= HEADER + record && length - record <= size, "a reply adds only its answer");
    require(memcmp(reply, query, 2) == 0 && reply[2] & 0x80, "a reply has its query's number");
    require(memcmp(reply + HEADER, query + HEADER, length - record - HEADER) == 0,
            "a reply repeats the question");
    results[reply[3] & 15]++;
    answers += reply[7];
    return 0;
}

#ifndef LIBFUZZER
static uint64_t state;

static unsigned below(size_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((state >> 33) % limit);
}

// Well formed, or nearly so: with labels and names around their limits.
static size_t make_query(uint8_t *query) {
    static const uint8_t types[] = {1, 1, 28, 28, 12, 16, 255};
    static const uint8_t lengths[] = {1, 2, 3, 3, 9, 60, 61, 62, 63, 63, 64};
    const uint8_t header[HEADER] = {(uint8_t)below(256), (uint8_t)below(256), 1, 0, 0, 1};
    size_t size = HEADER;
    memcpy(query, header, HEADER);
    for (unsigned labels = below(6); labels > 0; labels--) {
        query[size] = lengths[below(sizeof lengths)];
        for (unsigned left = query[size++]; left > 0; left--)
            query[size++] = (uint8_t) "aZ7-_x"[below(6)];
    }
    const uint8_t end[] = {0, 0, types[below(sizeof types)], 0, 1};
    memcpy(query + size, end, sizeof end);
    return size + sizeof end;
}

static size_t mutate(uint8_t *query, size_t size) {
    static const uint8_t awkward[] = {0, 1, '.', '\n', ' ', 63, 64, 0x80, 0xc0, 0xff};
    unsigned how = below(4);
    if (how == 0)
        return below(size + 1);
    if (how == 1)
        return size + below(MAX_INPUT - size + 1);
    query[below(size + 1) % MAX_INPUT] = how == 2 ? awkward[below(sizeof awkward)] : below(256);
    return size;
}

int main(int argc, char **argv) {
    static uint8_t query[MAX_INPUT];
    require(argc == 3, "it was run as dns-fuzz SEED RUNS");
    state = strtoull(argv[1], NULL, 10);
    for (long runs = strtol(argv[2], NULL, 10); runs > 0; runs--) {
        size_t size = make_query(query);
        for (unsigned changes = below(4); changes > 0; changes--)
            size = mutate(query, size);
        // At the very end of its memory, so that ASan sees a read past it.
        uint8_t *exact = malloc(size + 1);
        require(exact, "there is memory");
        LLVMFuzzerTestOneInput(memcpy(exact + 1, query, size), size);
        free(exact);
    }
    printf("answered=%lu no-such-name=%lu malformed=%lu ignored=%lu\n", answers,
           results[DNS_NO_SUCH_NAME], results[1], ignored);
    return 0;
}
#endif
