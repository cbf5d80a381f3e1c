// Feeds any bytes to a worker's channel, and has it run the steps in them. The steps here only
// check what they are given.
#include "exec/channel.h"
#include "exec/platform.h"
#include "exec/worker.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_BLOCKS = 4096 };

static const char *payload;

// A worker frees nothing, so all that it allocates for one input is noted, and freed after.
static void *blocks[MAX_BLOCKS];
static size_t block_count;
static bool noting;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__real_calloc(size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size) {
    void *block = __real_calloc(count, size);
    if (noting && block_count < MAX_BLOCKS)
        blocks[block_count++] = block;
    return block;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// The words lie one after another in the message, and the next step starts where they end.
static int step_any(struct worker *worker, char **args) {
    const char *next = strchr(args[-1], '\0') + 1;
    assert(args[-1] > payload);
    for (; *args; args++) {
        assert(*args == next && next < worker->end);
        next += strlen(next) + 1;
    }
    assert(next == worker->cursor);
    return 0;
}

static int step_two(struct worker *worker, char **args) {
    assert(args[0] && args[1]);
    return step_any(worker, args);
}

static int step_fail(struct worker *worker, char **args) {
    step_any(worker, args);
    return -1;
}

static const struct step steps[] = {
    {"a", 0, step_any}, {"b", 2, step_two}, {"c", 0, step_fail}, {0}};

const struct step *const step_tables[] = {steps, NULL};

pid_t platform_fork(char **namespaces) {
    abort();
}

void platform_prepare_channel(int channel) {
    abort();
}

void platform_await_steps(int channel) {
}

void platform_close_from(int first) {
    abort();
}

static void deliver(const struct message_header *header, const uint8_t *bytes, size_t size) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ||
        (header && write(ends[0], header, sizeof *header) < 0) || write(ends[0], bytes, size) < 0)
        abort();
    close(ends[0]);
    struct message batch;
    while (channel_receive(ends[1], &batch) == 0) {
        struct worker worker = {0};
        payload = batch.payload;
        assert(payload[batch.header.size] == '\0');
        noting = true;
        int result = worker_run_steps(&worker, &batch);
        noting = false;
        assert(result < 0 ? worker.steps_run > 0 : worker.cursor >= worker.end);
        free((char *)payload);
        while (block_count > 0)
            free(blocks[--block_count]);
    }
    close(ends[1]);
}

// The first byte says whether the rest is one message's steps, or messages with their headers.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size == 0)
        return 0;
    struct message_header header = {.kind = MESSAGE_STEPS, .size = (uint32_t)size - 1};
    deliver(bytes[0] == 'm' ? NULL : &header, bytes + 1, size - 1);
    return 0;
}
