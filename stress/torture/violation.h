/* The first broken promise ends the run, with exit status 1. */
#ifndef STRESS_VIOLATION_H
#define STRESS_VIOLATION_H

#include "ledger.h"

#define VIOLATIONS(X)                                                                              \
    X(WRONG_NAME, "wrong-name")                                                                    \
    X(WRONG_STATE, "wrong-state")                                                                  \
    X(WRONG_STATUS, "wrong-status")                                                                \
    X(WRONG_ID, "wrong-id")                                                                        \
    X(WRONG_MARK, "wrong-mark")                                                                    \
    X(WRONG_COUNT, "wrong-count")                                                                  \
    X(LIVE_AFTER_UNLOAD, "live-after-unload")                                                      \
    X(FREED_METADATA, "freed-metadata")                                                            \
    X(FREED_SYMBOLS, "freed-symbols")                                                              \
    X(STALE_WHILE_HELD, "stale-while-held")                                                        \
    X(STALE_WHILE_PINNED, "stale-while-pinned")                                                    \
    X(STALE_BEHIND_GATE, "stale-behind-gate")                                                      \
    X(STALE_WHILE_RETAINED, "stale-while-retained")                                                \
    X(WRONG_CALLBACK, "wrong-callback")                                                            \
    X(MISSED_CALLBACK, "missed-callback")                                                          \
    X(USE_AFTER_DETACH, "use-after-detach")                                                        \
    X(MEMORY_GROWTH, "memory-growth")                                                              \
    X(FAULT, "fault")                                                                              \
    X(HANG, "hang")                                                                                \
    X(SITUATION_NOT_MET, "situation-not-met")

#define VIOLATION_ENUMERATOR(kind, name) kind,
enum violation_kind {
    VIOLATIONS(VIOLATION_ENUMERATOR) VIOLATION_KINDS
};

struct history_event {
    moment when;
    const char *what;
};

struct violation {
    enum violation_kind kind;
    const char *what, *detail; /* static; `detail` may be "" */
    mid_id id;                 /* 0 if it is not about one ID */
    method_key key;
    struct history_event history[8 + 2 * MAX_SEATS]; /* in no order */
    size_t history_length;
};

/* Signal-safe. They return: the watchdog's thread reports and exits. */
__attribute__((cold)) void violated(enum violation_kind kind, const char *what, const char *detail);
__attribute__((cold)) void violated_by(enum violation_kind kind, const char *what, mid_id id,
                                       method_key key);

/* Signal-safe. True if the call gave the status that it should. */
bool expect(const char *call, mid_status status, mid_status expected);

const char *violation_name(enum violation_kind kind);

/* Starts the thread that reports violations, faults, and a main thread that no longer beats. */
void watchdog_start(void);
void watchdog_beat(void);

/* Does not return if a violation is being reported. */
void watchdog_stop(void);

/* A forked child has no watchdog: from now on a violation exits with this plus its kind. */
#define CHILD_VIOLATION_STATUS 100
void violations_end_child(void);
_Noreturn void end_child(int status);

#endif
