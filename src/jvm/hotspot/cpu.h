/*
 * The one header that picks the CPU. Each CPU's folder has:
 *
 *   guarded_reads.h  peek8(), peek16(), peek32(), peek() and peek_bytes(), as peek.h describes
 *   registers.h      the registers' numbers and uses, a frame's slots, and a signal's pc and sp
 *   machine.c        the functions of machine.h, and the one below
 *   top_frame.c      the functions of top_frame.h
 */
#ifndef MIDP_HOTSPOT_CPU_H
#define MIDP_HOTSPOT_CPU_H

#if defined(__x86_64__)
#include "jvm/hotspot/x86_64/guarded_reads.h"
#include "jvm/hotspot/x86_64/registers.h"
#else
#error "the HotSpot layer does not know this CPU: build other_cpu.c in its place"
#endif

/*
 * The offset of JavaThread::_cont_entry if the code at `pc` starts by loading sp from there, or
 * else 0. The return barrier does: a frame returns to it when its caller is in the heap.
 * Signal-safe.
 */
uintptr_t midp_entry_field_loaded_at(uintptr_t pc);

#endif
