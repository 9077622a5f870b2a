/* Which caller the walk starts from when the stack has old return addresses. The JVM is made up. */
#include "hotspot/x86_64/frames.h"
#include "support.h"

enum {
    IN_LINKER = 0x1000,
    TRUE_RETURN = 0x2000,
    OLD_RETURN = 0x3000,
    INTERPRETER = 0x4000,
    IN_INTRINSIC = 0x4110,
    AN_ARGUMENT = 7,
};

/* Both return addresses lead to the bottom, and so does an interpreted frame. */
WRAP(bool, midp_unwind, struct walk *walk, struct frame frame, bool called_java)
{
    add_frame(walk, frame.pc, 0);
    return called_java &&
           (frame.pc == TRUE_RETURN || frame.pc == OLD_RETURN || frame.pc == INTERPRETER);
}

WRAP(struct blob, midp_find_blob, const struct layout *layout, uintptr_t pc)
{
    (void)layout;
    return (struct blob){pc, pc == IN_LINKER ? BLOB_LINKER : BLOB_NONE};
}

struct moment {
    uintptr_t pc, on_top, rax;
    size_t words_below_r13; /* which is the caller's sp */
    bool caller_is_interpreted;
};

/* The return address that the walk goes on from, or 0. */
static uintptr_t caller_found_at(struct moment moment)
{
    static const struct jvm jvm = {.layout.interpreter = {INTERPRETER, 0x1000},
                                   .entries = {{.code = {IN_INTRINSIC - 16, 64}}},
                                   .entry_count = 1};
    uintptr_t stack[32] = {moment.on_top}, *fp = &stack[30], *r13 = &stack[moment.words_below_r13];
    fp[SLOT_LAST_SP] = moment.caller_is_interpreted ? (uintptr_t)r13 : 0;
    uint64_t methods[4];
    struct walk walk = {.jvm = &jvm,
                        .layout = &jvm.layout,
                        .stack = {(uintptr_t)stack, sizeof stack},
                        .methods = methods,
                        .capacity = COUNT_OF(methods)};
    ucontext_t context = {0};
    greg_t *registers = context.uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)moment.pc;
    registers[REG_RSP] = (greg_t)stack;
    registers[REG_RBP] = (greg_t)fp;
    registers[REG_R13] = (greg_t)r13;
    registers[REG_RAX] = (greg_t)moment.rax;
    if (!midp_walk_from_registers(&walk, &context))
        return 0;
    assert_int_equal(walk.count, 1);
    return methods[0];
}

static uintptr_t caller_found(uintptr_t on_top, size_t words_below_r13, uintptr_t rax)
{
    return caller_found_at((struct moment){IN_LINKER, on_top, rax, words_below_r13, false});
}

TEST(the_return_address_is_found_in_either_place)
{
    assert_int_equal(caller_found(TRUE_RETURN, 1, AN_ARGUMENT), TRUE_RETURN);
    assert_int_equal(caller_found(AN_ARGUMENT, 1, TRUE_RETURN), TRUE_RETURN);
    assert_int_equal(caller_found(TRUE_RETURN, 2, TRUE_RETURN), TRUE_RETURN);
}

TEST(a_word_of_the_callers_own_frame_is_not_taken_for_it)
{
    assert_int_equal(caller_found(OLD_RETURN, 0, TRUE_RETURN), TRUE_RETURN);
}

TEST(of_two_that_fit_neither_is_taken)
{
    assert_int_equal(caller_found(OLD_RETURN, 2, TRUE_RETURN), 0);
    assert_int_equal(caller_found(TRUE_RETURN, 1, OLD_RETURN), 0);
}

TEST(nor_is_one_in_the_room_that_an_intrinsic_has_made)
{
    struct moment moment = {IN_INTRINSIC, OLD_RETURN, AN_ARGUMENT, 17, true};
    assert_int_equal(caller_found_at(moment), INTERPRETER);
    moment.caller_is_interpreted = false;
    assert_int_equal(caller_found_at(moment), 0);
}

RUN_TESTS(cmocka_unit_test(nor_is_one_in_the_room_that_an_intrinsic_has_made),
          cmocka_unit_test(the_return_address_is_found_in_either_place),
          cmocka_unit_test(a_word_of_the_callers_own_frame_is_not_taken_for_it),
          cmocka_unit_test(of_two_that_fit_neither_is_taken))
