/*
 * Diagnostics: what a word means, where the memory is, and why it is not freed.
 * methodid.h defines "signal-safe" and "locking", and how structs grow.
 */
#ifndef METHODID_DIAGNOSTICS_H
#define METHODID_DIAGNOSTICS_H

#include <methodid/methodid.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Memory accounting ---- */

typedef enum mid_tag {
    MID_TAG_BLOCKS = 0,    /* block headers and handles */
    MID_TAG_SYMBOLS = 1,   /* names of methods, classes and loaders */
    MID_TAG_LINES = 2,     /* line tables */
    MID_TAG_INDEX = 3,     /* handle -> ID */
    MID_TAG_DIRECTORY = 4, /* ID -> block, and the class and loader tables */
    MID_TAG_READERS = 5,   /* the pool of read sections */
    MID_TAG_OTHER = 6,     /* the registry itself, pins, recorded stacks */
} mid_tag;

typedef enum mid_use {
    MID_USE_LIVE = 0,     /* live blocks and classes */
    MID_USE_UNLOADED = 1, /* unloaded ones, whose names still resolve */
    MID_USE_STALE = 2,    /* reclaimed blocks that wait for their last readers */
    MID_USE_OVERHEAD = 3, /* the rest: the index, readers, loaders and spare table space */
} mid_use;

/* Signal-safe. A static word such as "symbols"; "unknown" for another value. */
MID_API const char *mid_tag_name(mid_tag tag);

/*
 * Bytes asked of malloc, or made writable in a mapping; reserved address space is not counted.
 * `by_tag` and `by_use` each add up to `total`. Their unused elements are 0.
 */
typedef struct mid_memory {
    uint64_t total, peak_total;
    uint64_t by_tag[16], peak_by_tag[16]; /* indexed by mid_tag */
    uint64_t by_use[8], peak_by_use[8];   /* indexed by mid_use */
} mid_memory;

/* Locking. Fills *memory with one consistent view, as mid_registry_stats() does. */
MID_API mid_status mid_memory_usage(mid_registry *registry, mid_memory *memory, size_t memory_size);

typedef enum mid_report_format {
    MID_REPORT_TEXT = 0,
    MID_REPORT_JSON = 1,
} mid_report_format;

/*
 * Locking. It holds the mutex without a pause, for a time linear in the classes and unloaded
 * blocks, and releases it before it writes. Writes the accounting and why unloaded memory is not
 * freed, and flushes `out`, which stays the caller's. MID_E_SYSTEM if a write fails.
 */
MID_API mid_status mid_report_write(mid_registry *registry, mid_report_format format, FILE *out);

/* ---- Describing a word ---- */

typedef enum mid_word_kind {
    MID_WORD_UNKNOWN = 0,
    MID_WORD_ID = 1,           /* `state` says whether LIVE, UNLOADED or STALE */
    MID_WORD_HANDLE = 2,       /* the handle of the live method `id` */
    MID_WORD_BLOCK_HEADER = 3, /* an address in the header of the block that starts with `id` */
    MID_WORD_IN_BLOCK = 4,     /* an address in that block's handles, symbols or lines */
    MID_WORD_NEAR_BLOCK = 5,   /* an address at most 16 bytes outside them */
    MID_WORD_IN_REGION = 6,    /* an address in other memory of the registry */
    MID_WORD_CLASS = 7,        /* a mid_class; `state` says whether LIVE or UNLOADED */
    MID_WORD_LOADER = 8,       /* a mid_loader, likewise */
} mid_word_kind;

#define MID_STACK_FRAMES 12

typedef struct mid_description {
    mid_word_kind kind;
    mid_state state; /* of the ID or block; MID_STALE for a block that was recently freed */
    mid_id id;
    uintptr_t start; /* for an address: the piece of memory that it is in or near */
    size_t size;
    mid_tag tag;
    uint32_t frame_count; /* with MID_RECORD_STACKS: the native stack that registered the block */
    void *frames[MID_STACK_FRAMES];
    char text[768]; /* all this as one line of printable ASCII, with the names where known */
} mid_description;

/*
 * Signal-safe, even in a crash under the registry's mutex, and never dereferences `word`. An
 * address takes time linear in the number of blocks. Names are left out if no reader is free.
 */
MID_API mid_status mid_describe(mid_registry *registry, uint64_t word, mid_description *description,
                                size_t description_size);

/*
 * Signal-safe, but write(2) may block. Writes a line to `fd` for each general register in
 * `ucontext`, a signal handler's third argument. MID_E_SYSTEM if a write fails.
 */
MID_API mid_status mid_describe_registers(mid_registry *registry, const void *ucontext, int fd);

/*
 * For a debugger: `print mid_debug(registry, $rax)`. Returns the description's text in a static
 * buffer that the next call overwrites. Signal-safe, but for one caller at a time.
 */
MID_API const char *mid_debug(mid_registry *registry, uint64_t word);

/* ---- Allocation events ---- */

typedef enum mid_event_kind {
    /* These change by_tag[tag], and MID_USE_OVERHEAD, by size - old_size. */
    MID_EVENT_ALLOCATE = 0,
    MID_EVENT_RESIZE = 1,
    MID_EVENT_FREE = 2,
    /* These move `size` bytes between uses. */
    MID_EVENT_CLASS_REGISTER = 3, /* overhead -> live */
    MID_EVENT_CLASS_UNLOAD = 4,   /* live -> unloaded */
    MID_EVENT_CLASS_RECLAIM = 5,  /* unloaded -> overhead */
    MID_EVENT_BLOCK_REGISTER = 6, /* overhead -> live */
    MID_EVENT_BLOCK_UNLOAD = 7,   /* live -> unloaded */
    MID_EVENT_BLOCK_STALE = 8,    /* unloaded -> stale */
    MID_EVENT_BLOCK_RECLAIM = 9,  /* stale -> overhead */
    MID_EVENT_BLOCK_GROW = 10,    /* overhead -> live: first sight added a method to the block */
} mid_event_kind;

typedef struct mid_event {
    size_t event_size; /* sizeof(mid_event) in the library */
    mid_event_kind kind;
    mid_tag tag;
    uintptr_t address;
    size_t size;
    size_t old_size;
    uint64_t subject;    /* the mid_class, or the block's first ID; otherwise 0 */
    void *const *frames; /* with MID_EVENTS_WITH_STACKS */
    size_t frame_count;
} mid_event;

/*
 * Gets the events in order, one at a time, with the registry's mutex held: a locking or waiting
 * call gives MID_E_IN_CALLBACK. An unload's events come later, from the thread that sweeps it.
 * `event` is valid during the call. Ignore a kind that you do not know.
 */
typedef void mid_event_callback(void *context, const mid_event *event);

enum mid_event_flags {
    MID_EVENTS_WITH_STACKS = 1 << 0,
};

/*
 * Locking. Sends events to `callback`, in place of any earlier one. `baseline` is optional and
 * gets the accounting just before the first event, from which a replay starts.
 */
MID_API mid_status mid_events_start(mid_registry *registry, mid_event_callback *callback,
                                    void *context, uint32_t flags, mid_memory *baseline,
                                    size_t baseline_size);

/* Locking. Afterwards no event callback runs or will run. */
MID_API mid_status mid_events_stop(mid_registry *registry);

/* ---- LeakSanitizer ---- */

/*
 * Locking. Sweeps all that has been unloaded, so that no handle points to it, then has
 * LeakSanitizer print what has leaked, and sets *leaked. Call it before shutdown begins; the
 * process goes on. MID_E_UNSUPPORTED if the process has no LeakSanitizer.
 */
MID_API mid_status mid_leak_check(mid_registry *registry, bool *leaked);

#ifdef __cplusplus
}
#endif

#endif
