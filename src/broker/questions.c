#include "broker/questions.h"

#include "broker/caller.h"
#include "broker/zones.h"
#include "exec/channel.h"
#include "match/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    char *words;
    size_t size;
    void (*on_yes)(const char *target); // only a lasting question has it
    bool sent;
};

static struct waiting *first;
static int channel = -1;
static bool lasting_only;
static int last_number;
static char **for_host = (char *[]){NULL};

static void send_more(void) {
    struct waiting *waiting = first;
    for (int i = 0; waiting && i < MAX_SENT; i++, waiting = waiting->next) {
        if (waiting->sent)
            continue;
        struct message message = {
            .header = {MESSAGE_QUESTION, waiting->number, 0, (uint32_t)waiting->size},
            .payload = waiting->words,
        };
        channel_send(channel, &message);
        waiting->sent = true;
    }
}

static void drop(struct waiting **link) {
    struct waiting *waiting = *link;
    *link = waiting->next;
    free(waiting->words);
    free(waiting);
}

static bool has_listener(bool lasting) {
    return channel >= 0 && (lasting || !lasting_only);
}

// Left to the kernel, a write that is meant for the host would land among the sandbox's own files.
static long unanswered(const char *kind, const char *target, long refusal) {
    bool may_stay = refusal == CALL_CONTINUE && strcmp(kind, "read") != 0;
    for (char **path = for_host; may_stay && *path; path++)
        if (path_within(target, *path))
            return -EACCES;
    return refusal;
}

void questions_send_to(int new_channel) {
    channel = new_channel;
    for (struct waiting **link = &first; *link;) {
        struct waiting *waiting = *link;
        if (has_listener(waiting->on_yes)) {
            waiting->sent = false;
            link = &waiting->next;
        } else {
            const char *target = strchr(waiting->words, '\0') + 1;
            call_finish(&waiting->call, unanswered(waiting->words, target, waiting->refusal));
            drop(link);
        }
    }
    send_more();
}

void questions_send_lasting_to(int new_channel) {
    lasting_only = true;
    questions_send_to(new_channel);
}

long questions_ask_lasting(struct call *call, const struct question *question, long refusal,
                           void (*on_yes)(const char *target)) {
    if (!has_listener(on_yes) || ++call->questions > MAX_PER_CALL)
        return unanswered(question->kind, question->target, refusal);
    char program[PATH_MAX];
    char *words;
    caller_program(call, program, sizeof program);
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
    *waiting =
        (struct waiting){NULL, *call, refusal, last_number, words, (size_t)size + 1, on_yes, false};
    struct waiting **link = &first;
    while (*link)
        link = &(*link)->next;
    *link = waiting;
    send_more();
    return CALL_TAKEN;
}

long questions_ask(struct call *call, const struct question *question, long refusal) {
    return questions_ask_lasting(call, question, refusal, NULL);
}

int questions_take(int number, bool is_yes, struct call *call, long *refusal) {
    for (struct waiting **link = &first; *link; link = &(*link)->next) {
        struct waiting *waiting = *link;
        if (waiting->number != number || !waiting->sent)
            continue;
        if (is_yes && waiting->on_yes)
            waiting->on_yes(strchr(waiting->words, '\0') + 1);
        *call = waiting->call;
        *refusal = waiting->refusal;
        drop(link);
        send_more();
        return 0;
    }
    return -1;
}

// for_host [PATH]...: where a write that nobody can be asked about fails.
static int step_for_host(struct worker *worker, char **args) {
    for_host = args;
    return 0;
}

const struct step question_steps[] = {
    {"for_host", 0, step_for_host},
    {0},
};
