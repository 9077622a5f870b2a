/*
 * methodid: method IDs that a profiler can save now and resolve after the class is gone.
 *
 * docs/design.md has a glossary. Each function names where it may be called:
 *
 *   Signal-safe  Anywhere: any thread, a signal handler, any callback, the child of a fork. It
 *                takes no lock, allocates nothing, uses no TLS, never waits and keeps errno.
 *   Locking      Any thread, and the unload callbacks and notices; not a signal handler. It takes
 *                the registry's mutex, which is never held while waiting for a reader. Long work
 *                is done in slices, and other calls get in between; docs/design.md has the rest.
 *   Waiting      Ordinary threads. From a notice, or an unload or event callback, it gives
 *                MID_E_IN_CALLBACK.
 *
 * Any call gives MID_E_ARGUMENT for a NULL pointer that it needs. A call that fails has changed
 * nothing. No pointer passed in is kept, except callbacks, their contexts and cookies. A callback
 * must return: it may not throw, longjmp, or have its thread exit. No call is a cancellation point.
 *
 * The child of a fork() goes on with its own copy of each registry: IDs, agents, holds and all. No
 * thread starts there, and no callback runs, until its first locking call, which may give
 * MID_E_SYSTEM; with MID_HOST_COLLECTS, until its first mid_collect(). Other threads' sections end
 * in the child, their unloads have happened or not, and an unload callback that was running is
 * called again. A notice is not. A registry cannot follow a fork that comes from one of
 * its callbacks or during its mid_registry_destroy(), that waits five seconds for another thread's
 * call, or that an older pthread_atfork() handler holds up for a second while a call waits. The
 * child can then only capture, resolve and unload, and other calls give MID_E_FORKED.
 *
 * Structs can grow. Zero one that you pass in and set its `size`. For one that the library fills,
 * or for an array, pass the size of one struct as an argument. Only that many bytes are read or
 * written. A field that is set but unknown to this version gives MID_E_UNSUPPORTED.
 *
 * A registry, a section or a binding may be handed to another copy of the library in the process,
 * such as another agent's static one. Each call is then passed on to the copy that made the object,
 * which must stay loaded. A call that the maker lacks gives MID_E_UNSUPPORTED.
 */
#ifndef METHODID_METHODID_H
#define METHODID_METHODID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MID_API __attribute__((visibility("default")))

/* The version of these headers. CHANGELOG.md says what each has brought. */
#define MID_VERSION_MAJOR 0
#define MID_VERSION_MINOR 7
#define MID_VERSION_PATCH 0
#define MID_VERSION "0.7.0"

/* Signal-safe. The MID_VERSION of the library that is linked, as a static text. */
MID_API const char *mid_version(void);

/* Limits. Past one, a call gives MID_E_LIMIT. */
#define MID_MAX_BLOCK_METHODS 65536u    /* in one call; a class can be given more by later calls */
#define MID_MAX_BLOCK_BYTES (1u << 30)  /* of names, and of line tables, in one call */
#define MID_MAX_NAME_BYTES 65535u       /* in any string, without its NUL */
#define MID_MAX_AGENT_NAME_BYTES 63u    /* in an agent's name, without its NUL */
#define MID_MAX_REGISTRY_NAME_BYTES 63u /* in a published name, likewise */
#define MID_MAX_BLOCKS 16777213u        /* not yet freed; as many classes, as many loaders */
#define MID_MAX_BATCH 2147483647u /* in one capture, mark or resolve; refuses a negative count */
#define MID_MAX_AGENTS 32u        /* attached at once */
#define MID_MAX_READERS 65536u    /* for mid_registry_options.readers */
#define MID_MAX_GENERATIONS (1u << 24) /* for mid_registry_options.generations */

typedef enum mid_status {
    MID_OK = 0,
    MID_E_ARGUMENT = 1,     /* a NULL pointer, a zero handle, a size too small, a closed section */
    MID_E_LIMIT = 2,        /* past a stated limit */
    MID_E_NO_MEMORY = 3,    /* an allocation or a mapping failed */
    MID_E_INVALID = 4,      /* this registry never issued that value */
    MID_E_UNLOADED = 5,     /* the method, class or loader is no longer live */
    MID_E_STALE = 6,        /* the ID's block has been reclaimed */
    MID_E_DETACHED = 7,     /* the agent is not attached */
    MID_E_BUSY = 8,         /* open read sections, or a claim, are in the way */
    MID_E_PENDING = 9,      /* not finished yet: call again */
    MID_E_TIMEOUT = 10,     /* the time limit passed */
    MID_E_IN_CALLBACK = 11, /* the call could deadlock in this callback */
    MID_E_TRUNCATED = 12,   /* the buffer holds only part of the result */
    MID_E_FORKED = 13,      /* the registry could not follow the fork that made this process */
    MID_E_UNSUPPORTED = 14, /* this version, process or runtime lacks the feature */
    MID_E_SYSTEM = 15,      /* a thread could not be started, or a write failed */
    MID_E_RUNTIME = 16,     /* the JVM refused a call */
} mid_status;

/* Signal-safe. A static, readable text for any value. */
MID_API const char *mid_status_text(mid_status status);

typedef struct mid_registry mid_registry;

/* The runtime's own non-zero word for a method, unique among the registry's live methods. The
 * library never dereferences it. */
typedef uintptr_t mid_handle;

/* Checked values, not pointers: never 0, never issued twice, and safe to pass when out of date. */
typedef uint64_t mid_id;
typedef uint64_t mid_class;
typedef uint64_t mid_loader;
typedef uint64_t mid_agent;

#define MID_NO_LOADER ((mid_loader)0)
#define MID_NO_AGENT ((mid_agent)0)

/* ---- The registry ---- */

enum mid_registry_flags {
    /* Free unloaded blocks while every attached agent has an unload callback. Without this flag
     * (retain mode) they are kept until the registry is destroyed. */
    MID_RECLAIM = 1 << 0,
    /* Start no threads: the host calls mid_collect(). */
    MID_HOST_COLLECTS = 1 << 1,
    /* For an agent's own tests: reclaim at the first legal moment instead of in batches, and
     * overwrite what is freed with MID_FREED_BYTE. Implies MID_RECLAIM. */
    MID_PROVOKE_STALE = 1 << 2,
    /* Record the native stack that registers each block, for mid_describe(). Slow. On musl every
     * native stack is empty. */
    MID_RECORD_STACKS = 1 << 3,
    /* Has no effect: every registry follows a fork. */
    MID_FOLLOW_FORK = 1 << 4,
    /* Issue only IDs that MID_IS_TAGGED_ID() tells from other words. `generations` is then at most
     * MID_MAX_TAGGED_GENERATIONS, and only the low 21 bits of `seed` count. */
    MID_TAGGED_IDS = 1 << 5,
};

#define MID_MAX_TAGGED_GENERATIONS (1u << 21)

/* True for each ID of such a registry, in any state. False for any address of a process, and for
 * any number from -2^62 to 2^63 - 1. It cannot tell an ID from a mid_class or a mid_loader. */
#define MID_IS_TAGGED_ID(word) ((uint64_t)(word) >> 62 == 2)

#define MID_FREED_BYTE 0xDD

/*
 * A notice to the runtime about an unloaded class. It runs on the collector with no lock held,
 * perhaps before the unload call has returned. There are two, each given once and in this order:
 *
 *   on_metadata_free  No reader still uses the class's handles, so its metadata may be freed. An
 *                     agent's stalled callback does not delay it.
 *   on_names_free     All its IDs are stale, and no reader still has the cookie from a resolve. So
 *                     holds, pins, a closed gate and retain mode delay it.
 */
typedef void mid_metadata_callback(void *context, mid_class klass, void *cookie);

/*
 * With MID_HOST_COLLECTS, says that mid_collect() has work. Runs, without the mutex, inside the
 * call that made the work, which may be an unload, a first sight or a mid_collect() about
 * to run agents' callbacks. Only wake another thread: make no locking or waiting call, a mistake
 * that is not detected. It is not called again until a mid_collect() has begun. Cancellation is
 * deferred around it.
 */
typedef void mid_wake_callback(void *context);

typedef struct mid_registry_options {
    size_t size;
    uint32_t flags;   /* enum mid_registry_flags */
    uint32_t readers; /* read sections open at once; 0 means 256 */
    /* Past this many mid_stats.held_bytes the oldest held blocks go stale, unless pinned or the
     * gate is closed. Blocks that wait for a stalled reader or callback are not held. 0 means no
     * limit. */
    uint64_t held_bytes_limit;
    mid_metadata_callback *on_metadata_free; /* optional */
    mid_wake_callback *on_work;              /* optional; needs MID_HOST_COLLECTS */
    void *context;                           /* passed to both */
    /* Lowers MID_MAX_BLOCKS, and with it the address space reserved: about 400 bytes a block. 0
     * keeps it, unless RLIMIT_AS leaves no room for that: the registry then takes about an eighth
     * of the limit, and mid_stats.max_blocks has the result. */
    uint32_t max_blocks;
    /* For tests: retire a directory entry after this many blocks. 0 means MID_MAX_GENERATIONS. */
    uint32_t generations;
    /* For tests: the low 24 bits are the first generation, so that IDs repeat from run to run.
     * 0 picks one at random. */
    uint64_t seed;
} mid_registry_options;

/*
 * Any thread; not a signal handler. NULL options give the defaults. The caller owns *registry.
 *
 * Without MID_HOST_COLLECTS it starts two threads, which block signals and keep the process alive.
 * exit() and a return from main() end them. A host whose last thread calls pthread_exit() must
 * destroy the registry first, or use that flag.
 */
MID_API mid_status mid_registry_create(const mid_registry_options *options,
                                       mid_registry **registry);

/*
 * Waiting: it waits for the callbacks that are running. Detaches every agent, gives the
 * notices still due and frees everything; classes still live get only on_names_free. No other call,
 * not even in a signal handler, may run or start. Accepts NULL. MID_E_BUSY if a read section is
 * open, or the registry is published or claimed. A binding claims it until it is disconnected.
 */
MID_API mid_status mid_registry_destroy(mid_registry *registry);

/*
 * Ordinary threads, not a callback. It waits for no reader and for no other thread's callback.
 * With MID_HOST_COLLECTS, does the collector's work and runs its callbacks on this thread. While
 * one caller is stalled in an agent's callback, another still gives the notices.
 * MID_OK when nothing is left, and new work will call on_work; MID_E_PENDING when the host should
 * call again in a millisecond or so; MID_E_UNSUPPORTED without the flag.
 */
MID_API mid_status mid_collect(mid_registry *registry);

/*
 * Waiting. Returns when every read section open now has ended, and so covers every earlier unload,
 * retire and rebind. Does not need the collector. MID_E_TIMEOUT after `timeout_ms`, which is
 * certain if the caller has a section open. A timeout does not prove that an old section is open: a
 * newer one can delay the call too, and so can another thread's mid_synchronize().
 */
MID_API mid_status mid_synchronize(mid_registry *registry, uint32_t timeout_ms);

/* The polling form of mid_synchronize(). A grace value needs no clean-up. */
typedef uint64_t mid_grace;

/* Signal-safe. Starts a wait for the sections open now. */
MID_API mid_status mid_synchronize_start(mid_registry *registry, mid_grace *grace);

/* Signal-safe. MID_E_PENDING until the wait is over. */
MID_API mid_status mid_synchronize_poll(mid_registry *registry, mid_grace grace);

/*
 * "Unloaded" still has its names; "stale" waits for the last readers; "freed" is a running total.
 * A retired method is unloaded while its block is live. A class is freed with its last block.
 */
typedef struct mid_stats {
    uint64_t live_loaders;
    uint64_t live_classes, unloaded_classes, freed_classes;
    uint64_t live_blocks, unloaded_blocks, stale_blocks, freed_blocks;
    uint64_t live_methods, unloaded_methods, stale_methods, freed_methods;
    uint64_t live_bytes, unloaded_bytes, stale_bytes, freed_bytes;
    uint64_t total_bytes;      /* all that is allocated now, tables included */
    uint64_t held_blocks;      /* the unloaded ones that an agent holds */
    uint64_t held_bytes;       /* those, and the unloaded classes and loaders that they keep */
    uint64_t evicted_blocks;   /* made stale by held_bytes_limit */
    uint64_t replaced_methods; /* retired because another method took their handle */
    uint64_t capture_misses;   /* zeros from capture or mark, in sections that have ended */
    uint64_t stale_resolves;
    uint64_t busy_sections;   /* refused for lack of a reader */
    uint64_t retired_entries; /* directory entries whose generations ran out */
    uint64_t agents;
    uint64_t agents_without_callback; /* the gate is open when this is 0 */
    uint64_t max_blocks;              /* the registry's capacity */
    uint64_t slowed_calls;            /* registrations that slept for the collector's sake */
    uint64_t sighted_methods;         /* registered by mid_capture_method(); a running total */
    uint64_t failed_sightings; /* of methods and classes: they found no memory, or met a fork */
} mid_stats;

/*
 * Locking. Fills *stats with one consistent view. So that this includes earlier unloads, it first
 * sweeps them, in time linear in their methods. It waits for no thread: if an unload is still in
 * progress, or first sight is still adding to its class or loader, that unload and the later ones
 * are left out.
 */
MID_API mid_status mid_registry_stats(mid_registry *registry, mid_stats *stats, size_t stats_size);

/* ---- One registry for a process ---- */

/* Ends what feeds a published registry, and waits for that up to `timeout_ms`. */
typedef mid_status mid_disconnect_callback(void *binding, uint32_t timeout_ms);

typedef struct mid_publication {
    size_t size;
    const char *name; /* copied; those that start with "methodid/" are our bindings' */
    void *binding;    /* optional: whatever the runtime has for its agents beside the registry */
    mid_disconnect_callback *disconnect; /* optional; called by the last release */
} mid_publication;

/*
 * Any thread; not a signal handler or a callback. Lets every copy of the library in the process
 * find the registry by name. The caller is its first user: from now on it calls
 * mid_registry_release() in place of destroying it. The options that it was created with hold for
 * all, and its callbacks must work until the last release. The libraries that hold their code stay
 * loaded for good. MID_E_BUSY if the name is taken, or the registry has one.
 */
MID_API mid_status mid_registry_publish(mid_registry *registry, const mid_publication *publication);

/*
 * Any thread; not a signal handler or a callback. Makes the caller a user of the registry with that
 * name. `binding` is optional. MID_E_INVALID if there is none, or it could not follow a fork. The
 * library that holds the process's first copy has the list of names, and stays loaded for good.
 */
MID_API mid_status mid_registry_acquire(const char *name, mid_registry **registry, void **binding);

/*
 * Any thread; not a signal handler or a callback. Ends one use. Detach your agents first, and make
 * no call with the registry afterwards, not even in a late signal. The last release frees the name,
 * disconnects, and destroys the registry. If either step fails, that is the result: the name stays
 * free, and the caller is still a user. Accepts NULL.
 */
MID_API mid_status mid_registry_release(mid_registry *registry, uint32_t timeout_ms);

/* ---- The runtime's side ---- */

/*
 * Locking. Optional, for a runtime's binding that is handed a registry: until the claim ends,
 * another claim and mid_registry_destroy() give MID_E_BUSY.
 */
MID_API mid_status mid_registry_claim(mid_registry *registry);

/* Locking. MID_E_ARGUMENT if there is no claim. */
MID_API mid_status mid_registry_unclaim(mid_registry *registry);

/* The code from `location` (a bytecode index, say) onwards is on `line`. This pair never grows. */
typedef struct mid_line {
    uint32_t location;
    uint32_t line;
} mid_line;

/* All but the handle is optional, and is copied. */
typedef struct mid_method_def {
    mid_handle handle;
    const char *name;
    const char *signature;
    const mid_line *lines; /* in any order, which is kept */
    uint32_t line_count;
    uint32_t modifiers;
    uint64_t word; /* anything of the runtime's; a resolve gives it back, also after the unload */
} mid_method_def;

/* All but `size` is optional. The strings are copied. */
typedef struct mid_class_def {
    size_t size;
    mid_loader loader;
    const char *name;
    const char *source_file;
    void *cookie;                         /* given back to both notices, and by a resolve */
    mid_metadata_callback *on_names_free; /* its context is NULL; its code must stay loaded */
} mid_class_def;

/* Locking. `name` is optional and is copied. */
MID_API mid_status mid_loader_register(mid_registry *registry, const char *name,
                                       mid_loader *loader);

/*
 * Locking. Registers a class and, unless `count` is 0, one block of methods. `method_size` is
 * sizeof(mid_method_def). `ids` is optional and gets `count` consecutive IDs.
 *
 * A handle that is already registered names the new method from now on, and its old ID is retired.
 * MID_E_UNLOADED or MID_E_INVALID if the loader is not live.
 *
 * While registrations outrun the collector, each does a share of the collector's work, other than
 * callbacks, and may sleep for up to 2 ms. The thread that last called mid_collect() does neither.
 * The same goes for registering a loader and for adding methods.
 */
MID_API mid_status mid_class_register(mid_registry *registry, const mid_class_def *def,
                                      const mid_method_def *methods, size_t count,
                                      size_t method_size, mid_id *ids, mid_class *klass);

/* Locking. Adds a block to a live class, as mid_class_register() does. */
MID_API mid_status mid_class_add_methods(mid_registry *registry, mid_class klass,
                                         const mid_method_def *methods, size_t count,
                                         size_t method_size, mid_id *ids);

/*
 * Locking. The same for threads that race: a handle already live in this class keeps its ID, so
 * `ids` need not be consecutive. One that is live in another class has been reused: it is replaced.
 */
MID_API mid_status mid_class_add_absent_methods(mid_registry *registry, mid_class klass,
                                                const mid_method_def *methods, size_t count,
                                                size_t method_size, mid_id *ids);

/*
 * Signal-safe if on_work is; it takes constant time and no read section, so a GC thread may call
 * it at a safepoint. After MID_OK or MID_E_UNLOADED (a repeat, or a lost race), no resolve or
 * capture that starts later finds the class's handles live. Sections already open may still use
 * them: free the metadata in on_metadata_free, or after mid_synchronize().
 */
MID_API mid_status mid_class_unload(mid_registry *registry, mid_class klass);

/* As mid_class_unload(), for the loader and all its classes. */
MID_API mid_status mid_loader_unload(mid_registry *registry, mid_loader loader);

/*
 * Locking. Gives a live ID a new handle; the old handle then captures as 0, and may be freed after
 * mid_synchronize(). Another ID that had the new handle is retired.
 */
MID_API mid_status mid_method_rebind(mid_registry *registry, mid_id id, mid_handle handle);

/*
 * Locking. Makes one live ID UNLOADED; its handle may be freed after mid_synchronize(). A block
 * with no live method left is announced and reclaimed like an unloaded one.
 */
MID_API mid_status mid_method_retire(mid_registry *registry, mid_id id);

/*
 * Locking. The live ID of a handle; MID_E_INVALID if it has none. It does not mark the block: an
 * agent passes the ID to mid_mark() before storing it.
 */
MID_API mid_status mid_method_find(mid_registry *registry, mid_handle handle, mid_id *id);

/*
 * Locking, in constant time. Later resolves give no line tables for the methods that the class has
 * now. A table that a reader already has stays valid as long as the method's other symbols.
 */
MID_API mid_status mid_class_drop_lines(mid_registry *registry, mid_class klass);

/* ---- The agent's side: attaching, holding and releasing ---- */

typedef struct mid_unloaded_block {
    size_t size;
    mid_registry *registry;
    mid_agent agent;
    mid_class klass;
    mid_loader loader;
    mid_id first_id; /* its IDs are first_id to first_id + count - 1 */
    uint32_t count;
    bool captured; /* this agent captured or marked one of them */
} mid_unloaded_block;

typedef enum mid_answer {
    MID_RELEASE = 0, /* the IDs may go stale */
    MID_HOLD = 1,    /* keep the names until a ticket taken after this answer is released */
} mid_answer;

/*
 * Gets each block unloaded since the agent attached, once, when every capture of it has ended. Runs
 * on the collector with no lock held, perhaps before mid_agent_attach() has returned. It may
 * resolve and pin, and may also get a block whose unload raced with the attach. `block` is valid
 * during the call. A slow callback delays other agents' too.
 */
typedef mid_answer mid_unload_callback(void *context, const mid_unloaded_block *block);

/* Signal-safe. The unload callback that most agents want. */
MID_API mid_answer mid_hold_if_captured(void *context, const mid_unloaded_block *block);

typedef struct mid_agent_options {
    size_t size;
    const char *name;               /* for reports; copied */
    mid_unload_callback *on_unload; /* NULL closes the gate: nothing is freed until it detaches */
    void *context;
} mid_agent_options;

/*
 * Locking. MID_E_LIMIT when all MID_MAX_AGENTS slots are taken. A detached agent's slot is free
 * once its last read section has ended. Like mid_registry_stats(), it first finishes earlier
 * unloads.
 */
MID_API mid_status mid_agent_attach(mid_registry *registry, const mid_agent_options *options,
                                    mid_agent *agent);

/*
 * Waiting: it waits for a running callback of this agent, but for no other's. Afterwards none runs
 * or will run, and its marks, holds and pins are gone. Every later use of `agent` gives
 * MID_E_DETACHED.
 */
MID_API mid_status mid_agent_detach(mid_registry *registry, mid_agent agent);

/*
 * To write a profile while sampling goes on: take a ticket, swap the sample buffers,
 * mid_synchronize(), write the old buffer, release the ticket. Tickets are cumulative, may be
 * released twice or never, and mean something only to the agent that took them.
 */
typedef uint64_t mid_ticket;

/* Locking. The ticket covers every MID_HOLD that this agent has answered so far. */
MID_API mid_status mid_ticket_take(mid_registry *registry, mid_agent agent, mid_ticket *ticket);

/* Locking. Ends the holds that the ticket covers, but no pin. MID_E_INVALID if never issued. */
MID_API mid_status mid_ticket_release(mid_registry *registry, mid_agent agent, mid_ticket ticket);

/* Locking. Keeps a LIVE or UNLOADED ID from going stale until it is unpinned as many times. */
MID_API mid_status mid_pin(mid_registry *registry, mid_agent agent, mid_id id);

/* Locking. MID_E_ARGUMENT if this agent has no pin on the ID. */
MID_API mid_status mid_unpin(mid_registry *registry, mid_agent agent, mid_id id);

/*
 * A profiler's own frames, among which methods may be mixed with native symbols, thread IDs and the
 * like. Each has a word of 64 bits, and perhaps an int32_t that says what that is.
 */
typedef struct mid_frames {
    size_t size;
    void *words; /* the first frame's */
    size_t count;
    size_t stride;                 /* bytes from one frame to the next */
    const void *kinds;             /* the first frame's; NULL if all are methods */
    int32_t first_kind, last_kind; /* the methods are the frames with a kind in this range */
} mid_frames;

/*
 * Locking. mid_pin() for each method, as for the stacks that a live-heap profile carries over a
 * flush. It passes over a word that is no ID, or is stale.
 */
MID_API mid_status mid_pin_frames(mid_registry *registry, mid_agent agent,
                                  const mid_frames *frames);

/* Locking. Undoes that. It passes over a word on which this agent has no pin. */
MID_API mid_status mid_unpin_frames(mid_registry *registry, mid_agent agent,
                                    const mid_frames *frames);

/* ---- The agent's side: sections and capture ---- */

/* Lives on the caller's stack and is not copied. Its state is in the library, so it never grows. */
typedef struct mid_section {
    struct mid_reader *reader; /* private */
} mid_section;

/*
 * Signal-safe. Opens a read section. Sections nest, also from a signal handler. Keep one short, and
 * never call into the runtime inside it. MID_NO_AGENT can resolve but not capture. MID_E_BUSY,
 * counted, when no reader is free; after any failure *section is closed.
 *
 * The thread cannot be cancelled until it ends its outermost section, so end that one last, and on
 * the same thread.
 */
MID_API mid_status mid_read_begin(mid_registry *registry, mid_agent agent, mid_section *section);

/* Signal-safe. Accepts NULL and a closed section. */
MID_API void mid_read_end(mid_section *section);

/* Signal-safe. For a binding that is handed a section: MID_E_ARGUMENT unless it is an open one of
 * that registry. */
MID_API mid_status mid_read_check(const mid_registry *registry, const mid_section *section);

/*
 * Signal-safe. Turns `count` handles, `stride` bytes apart, into IDs, and marks their blocks as
 * captured by the section's agent. A handle that is unknown or not live gives 0, and so does every
 * handle after MID_E_DETACHED. Store the IDs before the section ends. Capture while the methods are
 * on the stack: later, a handle may name another method.
 */
MID_API mid_status mid_capture(const mid_section *section, const void *handles, size_t count,
                               size_t stride, mid_id *ids);

/*
 * Signal-safe. The same in place: each method's handle becomes its ID. Other frames, and handles
 * that would give 0, stay as they are; MID_TAGGED_IDS tells them apart later. After MID_E_DETACHED
 * some may have been replaced.
 */
MID_API mid_status mid_capture_frames(const mid_section *section, const mid_frames *frames);

/* Signal-safe. As mid_capture(), for IDs that the runtime handed over: one that is not live becomes
 * 0. */
MID_API mid_status mid_mark(const mid_section *section, mid_id *ids, size_t count);

/*
 * Signal-safe. For a caller that gets IDs in another way after a capture or mark has given 0. The
 * section's end adds `count` fewer to mid_stats.capture_misses, which then counts only what was
 * lost. MID_E_ARGUMENT if the section has not had that many misses.
 */
MID_API mid_status mid_retract_misses(const mid_section *section, size_t count);

/* ---- First sight: registering only the methods that are sampled ---- */

/*
 * Locking. Sets memory aside, so that mid_capture_method() can register `methods` methods in a row,
 * and mid_class_sight() a quarter as many classes, with `bytes` of strings, lines and words in all.
 * The collector refills it. It takes about 450 bytes a method and 1.5 times `bytes`. A later call
 * can raise either number, but not lower it.
 *
 * MID_E_ARGUMENT for 0 methods; MID_E_LIMIT past MID_MAX_BLOCK_METHODS, MID_MAX_BLOCK_BYTES or half
 * of mid_stats.max_blocks. After MID_E_NO_MEMORY, or MID_E_LIMIT from a registry that is full, a
 * part may have been set aside, and the collector goes on trying.
 */
MID_API mid_status mid_registry_reserve(mid_registry *registry, uint32_t methods, size_t bytes);

/*
 * Signal-safe if on_work is. mid_class_register() with no methods, from the reserve, for a runtime
 * that learns of a class only when it is sampled. The section needs no agent. Each call makes a new
 * class, so of threads that race for one, the losers unload theirs.
 *
 * MID_E_NO_MEMORY and MID_E_BUSY as mid_capture_method(). After any failure *klass is 0.
 */
MID_API mid_status mid_class_sight(const mid_section *section, const mid_class_def *def,
                                   mid_class *klass);

/*
 * `klass` is what the method unloads with, and has its loader. It need not be a class of the
 * language: register one, with no name and no methods, for all that unloads together, and give the
 * real class's name here. All after it is optional, and is copied.
 */
typedef struct mid_sighting {
    size_t size;
    mid_handle handle;
    mid_class klass;
    const char *class_name;  /* NULL or "" for that of `klass` */
    const char *source_file; /* likewise */
    const char *name;
    const char *signature;
    const mid_line *lines;
    uint32_t line_count;
    uint32_t modifiers;
    uint64_t word; /* as in mid_method_def */
} mid_sighting;

/*
 * Signal-safe if on_work is. Captures a method that the caller keeps alive, as its own stack does,
 * and registers it unless the handle has a live ID that agrees with `sighting` in every field.
 *
 * The ID is an ordinary one. The collector adopts it, or else the next locking call that does more
 * than register a loader or an empty class. If the handle named another method, the adoption
 * retires that method's ID, unless `klass` has unloaded; until then mid_capture() may give either
 * ID.
 *
 * One method may get several IDs: from threads that race or, rarely, from a second call before the
 * adoption. Retiring one of them retires all, and rebinding one retires the others. Both give
 * MID_E_PENDING while the call that registers the ID has not returned.
 *
 * MID_E_NO_MEMORY, at once and counted, when the reserve has run out, or is too small for the
 * method. If the adoption finds no memory for the index, it retires the ID, and that is counted
 * too. MID_E_UNLOADED or MID_E_INVALID if the class is not live. MID_E_BUSY for a new method during
 * a fork(), also counted. After any failure *id is 0.
 */
MID_API mid_status mid_capture_method(const mid_section *section, const mid_sighting *sighting,
                                      mid_id *id);

/* ---- The agent's side: resolving ---- */

typedef enum mid_state {
    MID_INVALID = 0,  /* not an ID of this registry */
    MID_LIVE = 1,     /* names and a handle */
    MID_UNLOADED = 2, /* names only */
    MID_STALE = 3,    /* reclaimed: nothing is known */
} mid_state;

/*
 * The handle is usable until the section ends. So are the strings and lines; an agent without an
 * unload callback may use those until it detaches. A string that is absent is "", never NULL.
 */
typedef struct mid_method_info {
    mid_state state;
    uint32_t modifiers;
    mid_handle handle; /* 0 unless MID_LIVE */
    mid_class klass;
    mid_loader loader;
    const char *name;
    const char *signature;
    const char *class_name;
    const char *source_file;
    const char *loader_name;
    const mid_line *lines; /* in the order in which they were registered */
    size_t line_count;
    /* The class's. If on_names_free frees what it points to, that is usable until the section ends,
     * and while the ID is held or pinned; if on_metadata_free does, only as long as the handle. */
    void *cookie;
    uint64_t word; /* the method's */
} mid_method_info;

/*
 * Signal-safe. Fills *info for any 64-bit word. MID_OK if it is LIVE or UNLOADED, and so has
 * names; otherwise MID_E_STALE or MID_E_INVALID.
 */
MID_API mid_status mid_resolve(const mid_section *section, mid_id id, mid_method_info *info,
                               size_t info_size);

/* Signal-safe. mid_resolve() for `count` words; `info_size` is `sizeof *infos`. MID_OK whatever
 * their states. */
MID_API mid_status mid_resolve_batch(const mid_section *section, const mid_id *ids, size_t count,
                                     mid_method_info *infos, size_t info_size);

/* Signal-safe. The fastest form: only each ID's handle, or 0 for a word that is not LIVE. */
MID_API mid_status mid_resolve_handles(const mid_section *section, const mid_id *ids, size_t count,
                                       mid_handle *handles);

/*
 * Signal-safe. mid_resolve() without a section: the symbols are copied to the caller's buffer, and
 * the handle is always 0. If they do not fit, MID_E_TRUNCATED: strings are cut short, still
 * terminated, and the lines are left out; 1 MiB fits any method of a JVM. MID_E_BUSY as
 * mid_read_begin(): *info is then blank, which says nothing about the ID, so call again before you
 * let its names go.
 */
MID_API mid_status mid_resolve_copy(mid_registry *registry, mid_id id, char *buffer,
                                    size_t buffer_size, mid_method_info *info, size_t info_size);

/* Signal-safe, while info's lines are valid. The line at a location; 0 if that is negative or no
 * line is known. Of entries that share a location, the first counts at that very location and the
 * last after it, as in HotSpot. */
MID_API uint32_t mid_line_at(const mid_method_info *info, int64_t location);

typedef struct mid_loader_info {
    mid_state state; /* MID_LIVE or MID_UNLOADED */
    uint64_t serial; /* 1 for the registry's first loader, and so on: a short name for people */
    uint64_t age_ns; /* since it was registered */
} mid_loader_info;

/*
 * Locking, also inside a read section. It knows an unloaded loader at least while one of its IDs
 * has names, and gives MID_E_STALE once it is freed. MID_E_INVALID if it was never issued.
 */
MID_API mid_status mid_loader_get_info(mid_registry *registry, mid_loader loader,
                                       mid_loader_info *info, size_t info_size);

#ifdef __cplusplus
}
#endif

#endif
