#include "timers.h"

#include "message.h"
#include "nanoseconds.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define MAX_THREADS 65536

/* Never freed, since a signal can outlive its timer. Only the pages of used slots are touched. */
static struct thread_timer slots[MAX_THREADS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held across a JVM call */
static size_t slots_used;
static uint64_t interval_ns; /* 0 when closed */
static uint64_t timers_started;
static bool warned;

/* The kernel's encoding of a thread's scheduler clock, which pthread_getcpuclockid() also uses. */
static clockid_t cpu_clock_of(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

/* A tid of 0 finds a free slot. */
static struct thread_timer *find(pid_t tid)
{
    for (size_t i = 0; i < slots_used; i++) {
        if (atomic_load_explicit(&slots[i].tid, memory_order_relaxed) == tid)
            return &slots[i];
    }
    return tid == 0 && slots_used < MAX_THREADS ? &slots[slots_used++] : NULL;
}

static void release(struct thread_timer *slot)
{
    /* seq_cst keeps later writes to the slot from passing this, where a handler would see them. */
    if (slot && atomic_exchange_explicit(&slot->tid, 0, memory_order_seq_cst))
        timer_delete(slot->timer);
}

/* First ticks are spread over the interval, so that shorter-lived threads get their share. */
static void arm(const struct thread_timer *slot)
{
    const uint64_t scattered = ++timers_started * UINT64_C(0x9E3779B97F4A7C15) >> 8;
    const struct itimerspec times = {
        .it_interval = timespec_of(interval_ns),
        .it_value = timespec_of(1 + scattered % interval_ns),
    };
    timer_settime(slot->timer, 0, &times, NULL);
}

static void add(pid_t tid, JNIEnv *jni, const char *name)
{
    struct thread_timer *slot = find(0);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = SIGPROF,
        .sigev_value.sival_ptr = slot,
        ._sigev_un._tid = tid,
    };
    if (!slot || timer_create(cpu_clock_of(tid), &event, &slot->timer) != 0) {
        const bool thread_has_ended = slot && errno == EINVAL;
        if (!thread_has_ended && !warned) {
            say("some threads are not sampled: no timer for thread %d: %s", tid,
                slot ? strerror(errno) : "too many threads");
            warned = true;
        }
        return;
    }
    slot->jni = jni;
    memccpy(slot->name, name, '\0', sizeof slot->name);
    /* Pairs with timer_is_for_current_thread(), which must not see half a slot. */
    atomic_store_explicit(&slot->tid, tid, memory_order_release);
    arm(slot);
}

void timers_open(uint64_t interval)
{
    pthread_mutex_lock(&lock);
    interval_ns = interval;
    warned = false;
    pthread_mutex_unlock(&lock);
}

void timers_close(void)
{
    pthread_mutex_lock(&lock);
    interval_ns = 0;
    while (slots_used > 0)
        release(&slots[--slots_used]);
    pthread_mutex_unlock(&lock);
}

void timers_add_current_thread(JNIEnv *jni, const char *name)
{
    const pid_t tid = gettid();
    pthread_mutex_lock(&lock);
    release(find(tid));
    if (interval_ns)
        add(tid, jni, name);
    pthread_mutex_unlock(&lock);
}

void timers_remove_current_thread(void)
{
    pthread_mutex_lock(&lock);
    release(find(gettid()));
    pthread_mutex_unlock(&lock);
}

void timers_add_running_thread(pid_t tid)
{
    pthread_mutex_lock(&lock);
    if (interval_ns && !find(tid))
        add(tid, NULL, "");
    pthread_mutex_unlock(&lock);
}

struct thread_timer *timers_slot_of(const siginfo_t *info)
{
    const uintptr_t offset = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)slots;
    return info->si_code == SI_TIMER && offset < sizeof slots ? info->si_value.sival_ptr : NULL;
}

bool timer_is_for_current_thread(const struct thread_timer *slot)
{
    return atomic_load_explicit(&slot->tid, memory_order_acquire) == gettid();
}

void timer_pause(const struct thread_timer *slot)
{
    timer_settime(slot->timer, 0, &(struct itimerspec){0}, NULL);
}
