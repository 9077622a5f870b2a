#include "violation.h"

#include "options.h"
#include "report.h"
#include "threads.h"
#include "world.h"

#include <methodid/diagnostics.h>

#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct violation first;
static atomic_bool claimed, recorded, stopping, in_child;
static atomic_uint beats;
static sem_t attention;
static pthread_t watchdog;

const char *violation_name(enum violation_kind kind)
{
#define VIOLATION_NAME(kind, name) name,
    static const char *const names[] = {VIOLATIONS(VIOLATION_NAME)};
    return names[kind];
}

static void add_event(struct violation *violation, moment when, const char *what)
{
    if (when != 0)
        violation->history[violation->history_length++] = (struct history_event){when, what};
}

#define FOR_EACH_SEAT(text) text " 1", text " 2", text " 3", text " 4", text " 5", text " 6"
static const char *const captured[] = {FOR_EACH_SEAT("its block was captured by agent")};
static const char *const announced[] = {FOR_EACH_SEAT("announced to agent")};
_Static_assert(sizeof captured / sizeof captured[0] == MAX_SEATS, "one text for each seat");

static void add_history(struct violation *violation)
{
    const struct block_record *block = ledger_block(violation->key);
    const struct method_record *method = ledger_method(violation->key);
    add_event(violation, recall(&block->registered_at), "registered");
    if (recall(&method->bound_at) != recall(&block->registered_at))
        add_event(violation, recall(&method->bound_at), "rebound");
    add_event(violation, recall(&block->lines_dropped_at), "line tables dropped");
    add_event(violation, recall(&method->ending_at), "unload, retire or reuse of its handle began");
    add_event(violation, recall(&method->ended_at), "that call returned");
    add_event(violation, recall(&block->noticed_at), "the runtime was told to free its class");
    for (unsigned seat = 0; seat < MAX_SEATS; seat++) {
        add_event(violation, recall(&block->seats[seat].captured_at), captured[seat]);
        add_event(violation, recall(&block->seats[seat].announced_at), announced[seat]);
    }
    if (!ledger_has(violation->key)) {
        violation->history_length = 0;
        add_event(violation, ledger_now(), "unloaded, noticed and announced long before this");
    }
    add_event(violation, ledger_tick(), "the violation");
}

static void record(struct violation violation)
{
    if (atomic_load_explicit(&in_child, memory_order_relaxed))
        end_child(CHILD_VIOLATION_STATUS + (int)violation.kind);
    if (atomic_exchange_explicit(&claimed, true, memory_order_relaxed))
        return;
    first = violation;
    if (first.key != 0)
        add_history(&first);
    atomic_store_explicit(&recorded, true, memory_order_release);
    sem_post(&attention);
}

void violated(enum violation_kind kind, const char *what, const char *detail)
{
    record((struct violation){.kind = kind, .what = what, .detail = detail});
}

void violated_by(enum violation_kind kind, const char *what, mid_id id, method_key key)
{
    record((struct violation){.kind = kind, .what = what, .detail = "", .id = id, .key = key});
}

bool expect(const char *call, mid_status status, mid_status expected)
{
    if (status != expected)
        violated(status == MID_E_TIMEOUT ? HANG : WRONG_STATUS, call, mid_status_text(status));
    return status == expected;
}

void violations_end_child(void)
{
    atomic_store_explicit(&in_child, true, memory_order_relaxed);
}

void end_child(int status)
{
    /* ThreadSanitizer's _exit() would wait a second for the parent's threads. */
    for (;;)
        syscall(SYS_exit_group, status);
}

static void on_fault(int number, siginfo_t *info, void *ucontext)
{
    (void)info;
    if (world.registry && !atomic_load_explicit(&claimed, memory_order_relaxed))
        mid_describe_registers(world.registry, ucontext, STDERR_FILENO);
    violated(FAULT, "a thread touched memory that is not mapped",
             number == SIGBUS ? "SIGBUS" : "SIGSEGV");
    for (;;)
        pause();
}

static bool wait_for_attention(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return sem_timedwait(&attention, &deadline) == 0;
}

static void *watch(void *unused)
{
    (void)unused;
    unsigned silent_seconds = 0;
    while (!atomic_load_explicit(&recorded, memory_order_acquire)) {
        if (atomic_load_explicit(&stopping, memory_order_acquire) &&
            !atomic_load_explicit(&claimed, memory_order_relaxed))
            return NULL;
        if (wait_for_attention())
            continue;
        bool alive = atomic_exchange_explicit(&beats, 0, memory_order_relaxed) > 0;
        silent_seconds = alive ? 0 : silent_seconds + 1;
        if (silent_seconds > options.patience)
            violated(HANG, "a call did not return, or a thread did not finish", "");
    }
    report_violation(&first);
    _exit(1);
}

void watchdog_start(void)
{
    atomic_store_explicit(&stopping, false, memory_order_relaxed);
    sem_init(&attention, 0, 0);
    handle_signal(SIGSEGV, on_fault);
    handle_signal(SIGBUS, on_fault);
    require(pthread_create(&watchdog, NULL, watch, NULL), "start a thread");
}

void watchdog_beat(void)
{
    atomic_fetch_add_explicit(&beats, 1, memory_order_relaxed);
}

void watchdog_stop(void)
{
    atomic_store_explicit(&stopping, true, memory_order_release);
    sem_post(&attention);
    pthread_join(watchdog, NULL);
}
