#include "broker/questions.h"

#include "exec/channel.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    // With more on the way, both ends of the channel could block on writing.
    MAX_SENT = 16,
    // A folder that is moved may need an answer for each protected file in it.
    MAX_PER_CALL = 64,
};

struct waiting {
    struct waiting *next;
    struct call call;
    long refusal;
    int number;
    char *words; // NULL once sent
    size_t size;
};

static struct waiting *first;
static int channel = -1;
static int last_number;

static void send_more(void) {
    struct waiting *waiting = first;
    for (int i = 0; waiting && i < MAX_SENT; i++, waiting = waiting->next) {
        if (!waiting->words)
            continue;
        struct message message = {
            .header = {MESSAGE_QUESTION, waiting->number, 0, (uint32_t)waiting->size},
            .payload = waiting->words,
        };
        channel_send(channel, &message);
        free(waiting->words);
        waiting->words = NULL;
    }
}

void questions_send_to(int new_channel) {
    channel = new_channel;
    while (channel < 0 && first) {
        struct waiting *waiting = first;
        first = waiting->next;
        call_finish(&waiting->call, waiting->refusal);
        free(waiting->words);
        free(waiting);
    }
}

long questions_ask(struct call *call, const struct question *question, long refusal) {
    if (channel < 0 || ++call->questions > MAX_PER_CALL)
        return refusal;
    char program[PATH_MAX];
    char *words;
    call_program(call, program, sizeof program);
    struct waiting *waiting = malloc(sizeof *waiting);
    int size = !waiting
                   ? -1
                   : asprintf(&words, "%s%c%s%c%s%c%s%c%u", question->kind, 0, question->target, 0,
                              question->detail, 0, program, 0, call->mode);
    if (size < 0) {
        free(waiting);
        return refusal;
    }
    last_number = last_number % INT_MAX + 1;
    *waiting = (struct waiting){NULL, *call, refusal, last_number, words, (size_t)size + 1};
    struct waiting **link = &first;
    while (*link)
        link = &(*link)->next;
    *link = waiting;
    send_more();
    return CALL_TAKEN;
}

int questions_take(int number, struct call *call, long *refusal) {
    for (struct waiting **link = &first; *link; link = &(*link)->next) {
        struct waiting *waiting = *link;
        if (waiting->number != number || waiting->words)
            continue;
        *link = waiting->next;
        *call = waiting->call;
        *refusal = waiting->refusal;
        free(waiting);
        send_more();
        return 0;
    }
    return -1;
}
