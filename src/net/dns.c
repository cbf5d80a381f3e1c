#include "net/dns.h"

#include <string.h>

enum { HEADER = 12, MAX_LABEL = 63, TYPE_AND_CLASS = 4, TIME_TO_LIVE = 60 };
enum { FLAGS_AT = 2, CODE_AT = 3, QUESTIONS_AT = 4, ANSWERS_AT = 6 };
enum { IS_REPLY = 0x80, OPCODE = 0x78, WANTS_RECURSION = 0x01, HAS_RECURSION = 0x80 };
enum { MALFORMED = 1, NOT_IMPLEMENTED = 4 };
enum { TYPE_A = 1, TYPE_AAAA = 28, CLASS_INTERNET = 1 };

struct dns_question {
    char name[DNS_MAX_NAME + 1];
    bool is_host_name;
    unsigned type, class;
    size_t end; // its offset in the packet
};

static unsigned number_at(const uint8_t *bytes) {
    return (unsigned)bytes[0] << 8 | bytes[1];
}

static char host_character(uint8_t byte) {
    if (byte >= 'A' && byte <= 'Z')
        return (char)(byte - 'A' + 'a');
    bool fits = (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9');
    return (char)(fits || byte == '-' || byte == '_' ? byte : 0);
}

// A first question has nothing before it to point at, so a compressed name is malformed.
static bool read_question(const uint8_t *query, size_t size, struct dns_question *question) {
    size_t at = HEADER;
    size_t length = 0;
    question->is_host_name = at < size && query[at] != 0;
    while (at < size && query[at] != 0) {
        size_t label = query[at++];
        if (label > MAX_LABEL || label > size - at || length + (length > 0) + label > DNS_MAX_NAME)
            return false;
        if (length > 0)
            question->name[length++] = '.';
        for (; label > 0; label--) {
            question->name[length] = host_character(query[at++]);
            question->is_host_name &= question->name[length++] != 0;
        }
    }
    question->name[length] = '\0';
    question->end = at + 1 + TYPE_AND_CLASS;
    if (question->end > size)
        return false;
    question->type = number_at(query + at + 1);
    question->class = number_at(query + at + 3);
    return true;
}

static size_t add_answer(uint8_t *reply, size_t at, bool v6, const uint8_t address[16]) {
    uint8_t size = v6 ? 16 : 4;
    // The name is a pointer to the question's.
    const uint8_t record[] = {
        0xc0, HEADER, 0, v6 ? TYPE_AAAA : TYPE_A, 0, CLASS_INTERNET, 0, 0, 0, TIME_TO_LIVE, 0, size,
    };
    reply[ANSWERS_AT + 1] = 1;
    memcpy(reply + at, record, sizeof record);
    memcpy(reply + at + sizeof record, address + 16 - size, size);
    return at + sizeof record + size;
}

size_t dns_reply(const uint8_t *query, size_t size, uint8_t reply[DNS_MAX_PACKET],
                 dns_lookup *lookup) {
    struct dns_question question;
    if (size < HEADER || query[FLAGS_AT] & IS_REPLY)
        return 0;
    memset(reply, 0, HEADER);
    memcpy(reply, query, FLAGS_AT);
    reply[FLAGS_AT] = IS_REPLY | (query[FLAGS_AT] & (OPCODE | WANTS_RECURSION));
    reply[CODE_AT] = HAS_RECURSION;
    if (query[FLAGS_AT] & OPCODE) {
        reply[CODE_AT] |= NOT_IMPLEMENTED;
        return HEADER;
    }
    if (number_at(query + QUESTIONS_AT) != 1 || !read_question(query, size, &question)) {
        reply[CODE_AT] |= MALFORMED;
        return HEADER;
    }
    reply[QUESTIONS_AT + 1] = 1;
    memcpy(reply + HEADER, query + HEADER, question.end - HEADER);

    uint8_t address[16];
    bool v6 = question.type == TYPE_AAAA;
    enum dns_result result = question.is_host_name ? DNS_FOUND : DNS_NO_SUCH_NAME;
    bool wants_address = question.class == CLASS_INTERNET && (v6 || question.type == TYPE_A);
    if (result == DNS_FOUND && wants_address)
        result = lookup(question.name, v6, address);
    reply[CODE_AT] |= result;
    if (result != DNS_FOUND || !wants_address)
        return question.end;
    return add_answer(reply, question.end, v6, address);
}
