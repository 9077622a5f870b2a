/* All that a registry keeps is counted, and sent as an event, here. Needs the mutex. */
#ifndef MIDP_ACCOUNTS_H
#define MIDP_ACCOUNTS_H

#include <methodid/diagnostics.h>

#ifdef MIDP_HAVE_USDT
#include <sys/sdt.h>
#define ACCOUNTS_PROBE(name, a, b, c) DTRACE_PROBE3(methodid, name, a, b, c)
#else
#define ACCOUNTS_PROBE(name, a, b, c) ((void)0)
#endif

/* Memory that is off the books, and goes back to malloc once the mutex has been released. */
struct discards {
    struct discard *first;
    void *merger; /* one more piece, whose free also merges those before it */
    bool overwrite;
};

struct accounts {
    struct discards discards;
    unsigned frees_since_merge;
    mid_memory usage;
    bool events_with_stacks;
    mid_event_callback *on_event;
    void *event_context;
};

void *midp_allocate(struct accounts *accounts, mid_tag tag, size_t size);
void *midp_allocate_zeroed(struct accounts *accounts, mid_tag tag, size_t size);

/* Accepts NULL. Most memory is only discarded here, since one free() can take many milliseconds. */
void midp_free(struct accounts *accounts, mid_tag tag, void *memory, size_t size);

struct discards midp_take_discards(struct accounts *accounts);

/* Needs no mutex. */
void midp_free_discards(struct discards discards);

/* Overwrites memory that is about to be freed or recycled, if the registry asks for that. */
void midp_overwrite(const struct accounts *accounts, void *memory, size_t size);

/* Records memory that was obtained, grown or given back some other way. A size may be 0. */
void midp_account(struct accounts *accounts, mid_tag tag, void *memory, size_t old_size,
                  size_t size);

/* Records a step in the life of a class or block, which moves its bytes to another use. */
void midp_account_step(struct accounts *accounts, mid_event_kind kind, uint64_t subject,
                       const void *header, size_t size);

/* The same, with a USDT probe, whose name must be a literal. */
#define ACCOUNT_STEP(accounts, probe, kind, subject, header, size)                                 \
    do {                                                                                           \
        ACCOUNTS_PROBE(probe, header, size, subject);                                              \
        midp_account_step(accounts, kind, subject, header, size);                                  \
    } while (0)

#endif
