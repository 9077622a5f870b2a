/* Which caller the walk starts from when the stack has old return addresses. The JVM is made up. */
#include "hotspot/x86_64/frames.h"
#include "support.h"

enum {
    IN_LINKER = 0x1000,
    TRUE_RETURN = 0x2000,
    OLD_RETURN = 0x3000,
    AN_ARGUMENT = 7,
};

/* Both return addresses lead to the bottom. */
WRAP(bool, midp_unwind, struct walk *walk, struct frame frame, bool called_java)
{
    add_frame(walk, frame.pc, 0);
    return called_java && (frame.pc == TRUE_RETURN || frame.pc == OLD_RETURN);
}

WRAP(struct blob, midp_find_blob, const struct layout *layout, uintptr_t pc)
{
    (void)layout;
    return (struct blob){pc, pc == IN_LINKER ? BLOB_LINKER : BLOB_NONE};
}

/* The return address that the walk goes on from, or 0. r13 is the caller's sp. */
static uintptr_t caller_found(uintptr_t on_top, size_t words_below_r13, uintptr_t rax)
{
    static const struct jvm jvm;
    uintptr_t stack[4] = {on_top};
    uint64_t methods[4];
    struct walk walk = {.jvm = &jvm,
                        .layout = &jvm.layout,
                        .stack = {(uintptr_t)stack, sizeof stack},
                        .methods = methods,
                        .capacity = COUNT_OF(methods)};
    ucontext_t context = {0};
    greg_t *registers = context.uc_mcontext.gregs;
    registers[REG_RIP] = IN_LINKER;
    registers[REG_RSP] = (greg_t)stack;
    registers[REG_R13] = (greg_t)&stack[words_below_r13];
    registers[REG_RAX] = (greg_t)rax;
    if (!midp_walk_from_registers(&walk, &context))
        return 0;
    assert_int_equal(walk.count, 1);
    return methods[0];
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

RUN_TESTS(cmocka_unit_test(the_return_address_is_found_in_either_place),
          cmocka_unit_test(a_word_of_the_callers_own_frame_is_not_taken_for_it),
          cmocka_unit_test(of_two_that_fit_neither_is_taken))
