#include "net/names.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

// One short of the range, whose last address is for broadcasts.
enum { SLOTS = 0xffff, PREFIX = 14 };

// A nearly full table refuses a name, rather than keep its server searching.
enum { MAX_TRIES = 1024 };

static const struct in6_addr made_up_v4 = ENDPOINT_V4(198, 19, 0, 0);
static const struct in6_addr made_up_v6 = {.s6_addr = {0xfd, 'p', 'c', 's', 'h', [13] = 1}};
static const struct in6_addr loopback_v4 = ENDPOINT_V4(127, 0, 0, 1);

// Only pages that hold a name take up memory.
static struct slot {
    atomic_bool taken;
    char name[DNS_MAX_NAME + 2];
} * slots;

int names_open(void) {
    if (slots)
        return 0;
    void *memory = mmap(NULL, SLOTS * sizeof *slots, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    slots = memory == MAP_FAILED ? NULL : memory;
    return slots ? 0 : -1;
}

uint32_t names_hash(const char *text) {
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 16777619U;
    return hash;
}

// By hash, so that a name has the same address in every run: ssh and others note addresses down.
static int slot_for(const char *name) {
    if (names_open() < 0)
        return -1;
    for (unsigned tries = 0, index = names_hash(name) % SLOTS; tries < MAX_TRIES; tries++) {
        struct slot *slot = &slots[index];
        if (!slot->taken) {
            memcpy(slot->name, name, strlen(name) + 1);
            slot->taken = true;
        }
        if (strcmp(slot->name, name) == 0)
            return (int)index;
        index = (index + 1) % SLOTS;
    }
    return -1;
}

enum dns_result names_look_up(const char *name, bool v6, uint8_t address[16]) {
    const char *dot = strrchr(name, '.');
    const char *top = dot ? dot + 1 : name;
    if (strcmp(top, "localhost") == 0) {
        memcpy(address, v6 ? &in6addr_loopback : &loopback_v4, sizeof loopback_v4);
        return DNS_FOUND;
    }
    // One that ends in a number would be read as an address outside.
    if (strcmp(top, "invalid") == 0 || top[strspn(top, "0123456789")] == '\0')
        return DNS_NO_SUCH_NAME;
    int index = slot_for(name);
    if (index < 0)
        return DNS_FAILED;
    memcpy(address, v6 ? &made_up_v6 : &made_up_v4, PREFIX);
    address[PREFIX] = (uint8_t)(index >> 8);
    address[PREFIX + 1] = (uint8_t)index;
    return DNS_FOUND;
}

const char *names_find(const struct endpoint *endpoint) {
    const uint8_t *address = endpoint->ip.s6_addr;
    unsigned index = (unsigned)address[PREFIX] << 8 | address[PREFIX + 1];
    bool made_up =
        memcmp(address, &made_up_v4, PREFIX) == 0 || memcmp(address, &made_up_v6, PREFIX) == 0;
    return made_up && slots && index < SLOTS && slots[index].taken ? slots[index].name : NULL;
}
