/* What the instructions around an address say about the stack. Signal-safe. */
#ifndef MIDP_HOTSPOT_INSTRUCTIONS_H
#define MIDP_HOTSPOT_INSTRUCTIONS_H

#include "jvm/hotspot/peek.h"

/* Where the call before a return address went; 0 if that cannot be told. */
uintptr_t midp_call_target(uintptr_t pc);

/* How much has been pushed on top of a frame, judged by what is popped on the way to `end`. */
uintptr_t midp_pushed_bytes(uintptr_t pc, uintptr_t end);

/* In a function that has no frame: the address of its return address, or 0 if that is not sure. */
uintptr_t midp_find_return_address(uintptr_t pc, uintptr_t sp);

/* At the step of a prologue or an epilogue where the frame is only that. */
bool midp_only_fp_is_pushed(uintptr_t pc);

/* In compiled code: C2 may make the frame first, and then store rbp in it. */
bool midp_is_about_to_save_fp(uintptr_t pc, uintptr_t frame_size);

/* In the interpreter. A callee may leave sp anywhere, but these prove whose frame rbp is. */
bool midp_is_back_from_call(uintptr_t pc);

bool midp_has_just_left_frame(uintptr_t pc);

/* After a call for which the stack had to be aligned. */
bool midp_is_about_to_drop_padding(uintptr_t pc);

/* In an adapter that starts at or after `start`: whether r13 has been given the caller's sp. */
bool midp_has_set_r13(uintptr_t start, uintptr_t pc);

#endif
