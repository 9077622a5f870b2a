/*
 * Walking the calling thread's Java stack. Signal-safe.
 *
 * Between two safepoints the JVM does not know where its top frame is, so top_frame.c guesses, from
 * the registers and the instructions. A guess counts only if unwind.c gets from it to the stack's
 * true bottom, with debug information at exactly each compiled return address. The stack is never
 * searched for return addresses: it is full of old ones, which may even lead to the bottom.
 */
#ifndef MIDP_HOTSPOT_WALK_H
#define MIDP_HOTSPOT_WALK_H

#include "hotspot/code.h"

#include <methodid/hotspot.h>

#include <pthread.h>

#define MOST_METHOD_ENTRIES 64

/* A piece of the interpreter by which methods of one kind are entered. */
struct method_entry {
    struct range code;
    uintptr_t frame_from; /* from here on, fp is the new frame's; 0 if it makes none */
};

/* What stays the same for the life of the JVM. */
struct jvm {
    struct layout layout;
    struct range library; /* libjvm's code */
    pthread_key_t thread_key;
    uintptr_t jni_offset; /* of the JNIEnv in a JavaThread */
    uintptr_t jni_functions;
    struct method_entry entries[MOST_METHOD_ENTRIES];
    unsigned entry_count;
};

struct frame {
    uintptr_t pc, sp, fp;
};

struct walk {
    const struct jvm *jvm;
    const struct layout *layout;
    uintptr_t thread;
    struct range stack;
    uint64_t *methods;
    int32_t *locations; /* may be NULL */
    size_t capacity;
    size_t count; /* may pass the capacity */
    mid_hotspot_outcome outcome;
};

/* walk.c. Sets `count` and `outcome`; the caller has set `jvm` and the arrays. */
void midp_walk(struct walk *walk, const void *ucontext);

/* unwind.c. Each is false if what it finds makes no sense; the caller then resets `count`. */

/* From a frame that called Java, or else one that called a stub or the JVM, to the bottom. */
bool midp_unwind(struct walk *walk, struct frame frame, bool called_java);

/* The same from a JavaFrameAnchor, which the JVM sets when it leaves Java. */
bool midp_unwind_anchor(struct walk *walk, uintptr_t anchor);

/* Adds the method of an interpreted frame. `bcp` is tried before the one that it has saved. */
bool midp_add_interpreted(struct walk *walk, uintptr_t fp, uintptr_t bcp);

/* Adds a scope of compiled code, and those into which it is inlined. */
bool midp_add_compiled(struct walk *walk, struct blob blob, uint32_t scope, bool only_outermost);

/* Whether that is the frame by which the JVM calls Java. */
bool midp_is_entry_frame(const struct walk *walk, uintptr_t fp);

static inline void add_frame(struct walk *walk, uintptr_t method, int32_t location)
{
    if (walk->count < walk->capacity) {
        walk->methods[walk->count] = method;
        if (walk->locations)
            walk->locations[walk->count] = location;
    }
    walk->count++;
}

/* In the CPU's folder. */

/* For a thread that was interrupted in Java. */
bool midp_walk_from_registers(struct walk *walk, const void *ucontext);

/* Whether that is where a virtual thread's frame returns to, when its caller is in the heap. */
bool midp_is_return_barrier(uintptr_t pc);

#endif
