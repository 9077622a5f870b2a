#include "jvm/hotspot/x86_64/instructions.h"

#include "base/hot.h"
#include "jvm/hotspot/x86_64/decode.h"

#include <string.h>

#define PUSH_RAX "\x50"
#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define POP_R13 "\x41\x5d"
#define RET "\xc3"
#define LEAVE "\xc9"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define MOV_RBP_RSP_OF_GCC "\x48\x89\xe5"
#define ADD_RSP_BYTE "\x48\x83\xc4"
#define SUB_RSP_BYTE "\x48\x83\xec"
#define SUB_RSP_LONG "\x48\x81\xec"
#define SAVE_RBP_NEAR "\x48\x89\x6c\x24"
#define SAVE_RBP_FAR "\x48\x89\xac\x24"
#define LAST_SP_TO_RSP "\x48\x8b\x65\xf0"
#define LAST_SP_TO_RCX "\x48\x8b\x4d\xf0"
#define RCX_WORDS_TO_RSP "\x48\x8d\x64\xcd\x00"
#define CLEAR_LAST_SP "\x48\xc7\x45\xf0"
#define POP_RAX_SET_R13 "\x58\x4c\x8b\xec"
#define SET_R13_ABOVE_TOP "\x4c\x8d\x6c\x24\x08"
#define LOAD_RSP_FROM_THREAD "\x49\x8b\xa7"
#define MOV_R10_CONSTANT "\x49\xba"
#define CALL_R10 "\x41\xff\xd2"
#define MOV_RAX_CONSTANT "\x48\xb8"
#define CALL_RAX "\xff\xd0"
#define CALL_RELATIVE "\xe8"
#define JMP_RCX "\xff\xe1"
#define JMP_R11 "\x41\xff\xe3"

#define LONGEST_ADAPTER 8192
#define LONGEST_SLOW_PATH 256 /* in instructions */

#define SIZE_OF(code) (sizeof(code) - 1)
#define STARTS_AT(pc, code) (memcmp(&(uint64_t){peek(pc)}, code, SIZE_OF(code)) == 0)
#define ENDS_AT(pc, code) STARTS_AT((uintptr_t)(pc) - (SIZE_OF(code)), code)

bool midp_is_return_barrier(uintptr_t pc)
{
    return STARTS_AT(pc, LOAD_RSP_FROM_THREAD);
}

IN_SAMPLING uintptr_t midp_call_target(uintptr_t pc)
{
    const uintptr_t for_r10 = pc - SIZE_OF(CALL_R10) - WORD,
                    for_rax = pc - SIZE_OF(CALL_RAX) - WORD;
    if (ENDS_AT(pc, CALL_R10) && ENDS_AT(for_r10, MOV_R10_CONSTANT))
        return peek(for_r10);
    if (ENDS_AT(pc, CALL_RAX) && ENDS_AT(for_rax, MOV_RAX_CONSTANT))
        return peek(for_rax);
    const uintptr_t distance = pc - sizeof(int32_t);
    return ENDS_AT(distance, CALL_RELATIVE) ? pc + (uintptr_t)peek32(distance) : 0;
}

/* What is popped from here on was not pushed by a slow path. */
static bool leaves_frame(uintptr_t pc)
{
    return STARTS_AT(pc, POP_RBP) || STARTS_AT(pc, POP_RAX_SET_R13) ||
           STARTS_AT(pc, SET_R13_ABOVE_TOP);
}

IN_SAMPLING uintptr_t midp_pushed_bytes(uintptr_t pc, uintptr_t end)
{
    intptr_t added = 0, most_added = 0;
    for (int count = 0; count < LONGEST_SLOW_PATH && pc < end && !leaves_frame(pc); count++) {
        const struct instruction decoded = midp_decode(pc);
        /* What an epilogue takes off is the frame itself. */
        if (!decoded.next || (decoded.added_to_sp > 0 && STARTS_AT(decoded.next, POP_RBP)))
            break;
        pc = decoded.next;
        added += decoded.added_to_sp;
        most_added = added > most_added ? added : most_added;
    }
    return (uintptr_t)most_added;
}

uintptr_t midp_find_return_address(uintptr_t pc, uintptr_t sp)
{
    if (midp_only_fp_is_pushed(pc))
        return sp + WORD;
    if (STARTS_AT(pc, PUSH_RBP))
        return sp;
    for (int count = 0; pc && count < LONGEST_SLOW_PATH; count++) {
        if (STARTS_AT(pc, RET))
            return sp;
        /* Code that keeps rbp may have moved sp in any way. */
        if (STARTS_AT(pc, POP_RBP) || STARTS_AT(pc, PUSH_RBP))
            break;
        const struct instruction decoded = midp_decode(pc);
        pc = decoded.next;
        sp += (uintptr_t)decoded.added_to_sp;
    }
    return 0;
}

IN_SAMPLING bool midp_only_fp_is_pushed(uintptr_t pc)
{
    if (STARTS_AT(pc, POP_RBP))
        return true;
    bool makes_room = STARTS_AT(pc, SUB_RSP_BYTE) || STARTS_AT(pc, SUB_RSP_LONG);
    bool sets_fp = STARTS_AT(pc, MOV_RBP_RSP) || STARTS_AT(pc, MOV_RBP_RSP_OF_GCC);
    return (ENDS_AT(pc, PUSH_RBP) && (makes_room || sets_fp)) ||
           (makes_room && ENDS_AT(pc, PUSH_RBP MOV_RBP_RSP));
}

IN_SAMPLING bool midp_is_about_to_save_fp(uintptr_t pc, uintptr_t frame_size)
{
    const uintptr_t operand = pc + SIZE_OF(SAVE_RBP_NEAR), slot = frame_size - 2 * WORD;
    return (STARTS_AT(pc, SAVE_RBP_NEAR) && peek8(operand) == slot) ||
           (STARTS_AT(pc, SAVE_RBP_FAR) && (uint32_t)peek32(operand) == slot);
}

bool midp_is_back_from_call(uintptr_t pc)
{
    return STARTS_AT(pc, LAST_SP_TO_RSP) || STARTS_AT(pc, LAST_SP_TO_RCX) ||
           STARTS_AT(pc, RCX_WORDS_TO_RSP) || STARTS_AT(pc, CLEAR_LAST_SP);
}

bool midp_has_just_left_frame(uintptr_t pc)
{
    return ENDS_AT(pc, LEAVE) || STARTS_AT(pc, POP_R13);
}

bool midp_is_about_to_drop_padding(uintptr_t pc)
{
    return STARTS_AT(pc, ADD_RSP_BYTE);
}

/*
 * An adapter is straight code. So the earlier instructions have run, unless one of them jumps away.
 */
bool midp_has_set_r13(uintptr_t start, uintptr_t pc)
{
    for (uintptr_t at = pc; at > start && pc - at < LONGEST_ADAPTER; at--) {
        if (ENDS_AT(at, POP_RAX_SET_R13) || ENDS_AT(at, SET_R13_ABOVE_TOP))
            return true;
        if (ENDS_AT(at, JMP_RCX) || ENDS_AT(at, JMP_R11))
            break;
    }
    return false;
}

uintptr_t midp_find_new_frame(uintptr_t start, size_t size)
{
    static const char makes_frame[] = PUSH_RAX PUSH_RBP MOV_RBP_RSP;
    const char *found = memmem((const void *)start, size, makes_frame, SIZE_OF(makes_frame));
    return found ? (uintptr_t)found + SIZE_OF(makes_frame) : 0;
}
