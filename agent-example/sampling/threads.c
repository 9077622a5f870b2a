#include "sampling/threads.h"

#include "base/hot.h"

#include <search.h>
#include <stdlib.h>

#define PAGE_THREADS 256
#define MOST_THREADS (1 << 22) /* the kernel's PID_MAX_LIMIT */

static struct thread *pages[MOST_THREADS / PAGE_THREADS];
static _Atomic uint32_t record_count;
static struct thread *first_free;
static void *by_tid;

static int compare_tids(const void *left, const void *right)
{
    return ((const struct thread *)left)->tid - ((const struct thread *)right)->tid;
}

struct thread *threads_find(pid_t tid)
{
    struct thread **found = tfind(&(struct thread){.tid = tid}, &by_tid, compare_tids);
    return found ? *found : NULL;
}

IN_HANDLER struct thread *threads_at(uint32_t index)
{
    /* Pairs with new_record(), for the page. */
    return index < atomic_load_explicit(&record_count, memory_order_acquire)
               ? &pages[index / PAGE_THREADS][index % PAGE_THREADS]
               : NULL;
}

static struct thread *new_record(void)
{
    const uint32_t index = atomic_load_explicit(&record_count, memory_order_relaxed);
    if (index == MOST_THREADS)
        return NULL;
    struct thread **page = &pages[index / PAGE_THREADS];
    if (!*page && !(*page = calloc(PAGE_THREADS, sizeof **page)))
        return NULL;
    (*page)[index % PAGE_THREADS].index = index;
    atomic_store_explicit(&record_count, index + 1, memory_order_release);
    return threads_at(index);
}

static void free_record(struct thread *thread)
{
    thread->tid = 0;
    thread->next_free = first_free;
    first_free = thread;
}

struct thread *threads_add(pid_t tid)
{
    struct thread *thread = first_free ? first_free : new_record();
    if (!thread)
        return NULL;
    first_free = thread->next_free;
    thread->tid = tid;
    if (tsearch(thread, &by_tid, compare_tids))
        return thread;
    free_record(thread);
    return NULL;
}

void threads_remove(struct thread *thread)
{
    tdelete(thread, &by_tid, compare_tids);
    free_record(thread);
}
