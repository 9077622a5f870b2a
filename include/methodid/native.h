/*
 * IDs for native code, which keep their names after dlclose().
 *
 * An ID stands for one address in one load of a library, or of the program. A library is a class:
 * it is registered when it is first captured, and is then unloaded, held and freed like any other.
 * Its file is kept for as long as its IDs are. A name is right or absent, as far as a build ID
 * tells two builds apart. Unwinding is the caller's job. docs/native.md has the limits.
 *
 * methodid.h defines "signal-safe", "locking", how structs grow and how copies of a library work
 * together. Leave the binding's loader, classes and methods to it: do not unload or change them.
 */
#ifndef METHODID_NATIVE_H
#define METHODID_NATIVE_H

#include <methodid/methodid.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MID_NATIVE_MAX_LIBRARIES 4096u /* captured and still loaded; the next gets no IDs */
#define MID_NATIVE_MAX_KEPT_FILES                                                                  \
    8192u /* in a process; the next has names only while its path does */
#define MID_NATIVE_MAX_BUILD_ID_BYTES 64u /* a longer one counts as none */

typedef struct mid_native mid_native;

/*
 * Locking. Claims the registry, and reserves for 1,024 new addresses in a row; raise that with
 * mid_registry_reserve(). Without MID_RECLAIM every captured library's file is kept to the end.
 * The caller owns *native. MID_E_BUSY if another binding has the registry. MID_E_UNSUPPORTED unless
 * the library was built for glibc 2.35 or later.
 */
MID_API mid_status mid_native_connect(mid_registry *registry, mid_native **native);

/*
 * Any thread; not a signal handler or a callback. Gives the process's shared registry for native
 * code, in reclaim mode and with tagged IDs, and its binding. The first caller makes both. End with
 * mid_registry_release().
 */
MID_API mid_status mid_native_share(mid_registry **registry, mid_native **native);

/*
 * Locking. Unloads every library's class, ends the claim and frees the binding. No other call with
 * it may run or start, not even in a signal handler. This library's code must stay loaded until the
 * registry is destroyed. Accepts NULL. MID_E_BUSY for a shared binding.
 */
MID_API mid_status mid_native_disconnect(mid_native *native);

/*
 * Signal-safe if on_work is, so also in a malloc hook. Turns return addresses, as backtrace() gives
 * them, into IDs, and marks those as mid_capture() does. `ids` may be the same array. In a signal
 * handler pass `ucontext`, and otherwise NULL: the first address that equals its PC is then taken
 * for the instruction that was running, and not for the one after a call.
 *
 * Each address must be on the calling thread's stack, which keeps its library loaded. A guess of a
 * frame-pointer walker may be in a library that another thread is unloading, and then this faults.
 *
 * An address in no library gives 0, and so does one for which the reserve has no room. Both are
 * counted. After a failure, as of mid_capture(), every ID is 0. It uses up to 4 KiB of the stack.
 */
MID_API mid_status mid_native_capture(mid_native *native, const mid_section *section,
                                      void *const *addresses, size_t count, const void *ucontext,
                                      mid_id *ids);

/*
 * Any thread; not a signal handler. It waits for nothing. Unloads the classes of the libraries that
 * are gone. Call it before a flush, so that their IDs say MID_UNLOADED. Names do not depend on it,
 * and the first capture of another library does most of the same. MID_E_BUSY as mid_read_begin();
 * MID_E_SYSTEM if the process has no descriptors to spare.
 */
MID_API mid_status mid_native_refresh(mid_native *native);

typedef struct mid_native_location {
    mid_state state; /* MID_LIVE or MID_UNLOADED */
    const char
        *library; /* the path that the loader had, which may be relative; also `class_name` */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if it has none */
    uint64_t offset;      /* as addr2line takes it; of a caller, within the call. Also `word` */
} mid_native_location;

/*
 * Signal-safe. The pointers are valid until the section ends. MID_E_STALE as mid_resolve();
 * MID_E_INVALID for any word that is not an ID of this binding's.
 */
MID_API mid_status mid_native_locate(const mid_native *native, const mid_section *section,
                                     mid_id id, mid_native_location *location,
                                     size_t location_size);

/* Valid until the visitor returns. The strings may have any bytes, and are "" where unknown. */
typedef struct mid_native_frame {
    size_t size;
    const mid_native_location *location;
    const char *function; /* demangled */
    const char *file;     /* the source, as the compiler recorded it */
    uint32_t line;        /* 0 if unknown */
    bool is_inlined;      /* into the next frame */
} mid_native_frame;

typedef void mid_native_visitor(void *context, const mid_native_frame *frame);

/*
 * Any thread, and a flush's visitor; not a signal handler or a malloc hook. Gives the ID's frames,
 * innermost first, and at least one. `visit` runs in no section, and must return. The first call
 * for a library reads its file, and calls for one library wait for each other.
 *
 * It fails as mid_native_locate() and mid_read_begin() do, and has then given no frame. Also
 * MID_E_IN_CALLBACK from its visitor, for the same library; MID_E_FORKED if another thread was in
 * it for that library at a fork; MID_E_UNSUPPORTED in the embedding build, which has no libdw.
 */
MID_API mid_status mid_native_symbolize(mid_native *native, mid_id id, mid_native_visitor *visit,
                                        void *context);

/* All but the first are running totals. */
typedef struct mid_native_stats {
    uint64_t kept_files;                 /* now, by this copy of the library */
    uint64_t libraries;                  /* loads that have been captured */
    uint64_t libraries_without_build_id; /* of those; they get offsets only */
    uint64_t unreadable_libraries;       /* their files were gone, rewritten or damaged when read */
    uint64_t frames_outside_libraries;   /* as in a JIT's code */
    uint64_t frames_without_room;        /* in the reserve, or among the libraries */
} mid_native_stats;

/* Signal-safe. Each counter is read on its own. */
MID_API mid_status mid_native_get_stats(const mid_native *native, mid_native_stats *stats,
                                        size_t stats_size);

#ifdef __cplusplus
}
#endif

#endif
