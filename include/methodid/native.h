/*
 * IDs for native code, which keep their names after dlclose().
 *
 * An ID stands for one address in a library, or in the program. A library is a class: it is
 * registered when it is first captured, and is then unloaded, held and freed like any other. If it
 * comes back unchanged and in its old place before its absence is noticed, it keeps that class. Its
 * file is kept for as long as its IDs are. A name is right or absent, as far as a build ID tells
 * two builds apart and an address two functions. Unwinding is the caller's job. docs/native.md has
 * the limits.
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

/* Captured and still loaded. The addresses of one more get no IDs. */
#define MID_NATIVE_MAX_LIBRARIES 4096u

/* In a process. One more library has names only if its file is at its path when they are read. */
#define MID_NATIVE_MAX_KEPT_FILES 8192u

/* A longer build ID counts as none. */
#define MID_NATIVE_MAX_BUILD_ID_BYTES 64u

typedef struct mid_native mid_native;

/*
 * Locking. Claims the registry, and reserves for 1,024 new addresses in a row; raise that with
 * mid_registry_reserve(). Without MID_RECLAIM every captured library's file is kept to the end.
 * The caller owns *native. MID_E_BUSY if another binding has the registry. MID_E_UNSUPPORTED unless
 * the library was built for glibc 2.35 or later, and the registry's maker is of version 0.7 or
 * later.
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
 * them, into IDs, and marks those as mid_capture() does. `ids` may be the same array. Where a
 * signal came, the address is taken for the instruction that was running, and not for the one after
 * a call. That is the address after a handler's return, and the first that equals the PC in
 * `ucontext`. Pass that in a signal handler, and NULL elsewhere.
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

/* mid_resolve() too gives the library and the offset, as `class_name` and `word`. */
typedef struct mid_native_location {
    mid_state state;     /* MID_LIVE or MID_UNLOADED */
    const char *library; /* the path that the loader had, which may be relative */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if it has none */
    uint64_t offset;      /* as addr2line takes it; for a caller, within the call */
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
 * Any thread with 256 KiB of stack to spare, which libdw needs; a flush's visitor; not a signal
 * handler or a malloc hook. Gives the ID's frames, innermost first, and at least one. `visit` runs
 * in no section, and must return. The first call for a library reads its file, and others for that
 * library wait.
 *
 * MID_E_PENDING if memory or a descriptor was lacking: it has given one frame with no name, and a
 * later call may have more. After any other failure it has given none. It fails as
 * mid_native_locate() and mid_read_begin() do; with MID_E_FORKED if another thread was reading that
 * library at a fork; and with MID_E_UNSUPPORTED in the embedding build, which has no libdw.
 */
MID_API mid_status mid_native_symbolize(mid_native *native, mid_id id, mid_native_visitor *visit,
                                        void *context);

/* All but the first are running totals. */
typedef struct mid_native_stats {
    uint64_t kept_files;                 /* now, by this copy of the library */
    uint64_t libraries;                  /* classes that it has registered */
    uint64_t libraries_without_build_id; /* so with offsets only; never the program */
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
