/*
 * The one header that picks the CPU. Each CPU's folder has:
 *
 *   guarded_reads.h  peek8(), peek16(), peek32(), peek() and peek_bytes(), as peek.h describes
 *   registers.h      enum slot, FRAME_ALIGNMENT, interrupted_pc() and interrupted_sp()
 *   instructions.c   the two functions below
 *   top_frame.c      the function of top_frame.h
 */
#ifndef MIDP_HOTSPOT_CPU_H
#define MIDP_HOTSPOT_CPU_H

#if defined(__x86_64__)
#include "jvm/hotspot/x86_64/guarded_reads.h"
#include "jvm/hotspot/x86_64/registers.h"
#else
#error "the HotSpot layer does not know this CPU: build other_cpu.c in its place"
#endif

/* Whether a virtual thread's frame returns to `pc` when its caller is in the heap. Signal-safe. */
bool midp_is_return_barrier(uintptr_t pc);

/* In a method entry of the interpreter: the first address at which fp is the new frame's, or 0. */
uintptr_t midp_find_new_frame(uintptr_t start, size_t size);

#endif
