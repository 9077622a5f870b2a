/* Which caller the walk starts from when the stack has old return addresses. The JVM is made up. */
#include "jvm/hotspot/top_frame.h"
#include "jvm/hotspot/unwind.h"
#include "support.h"

enum {
    IN_LINKER = 0x1000,
    TRUE_RETURN = 0x2000,
    OLD_RETURN = 0x3000,
    INTERPRETER = 0x4000,
    IN_INTRINSIC = 0x4110,
    BUILDING_FRAME = 0x4210,
    AN_ARGUMENT = 7,
};

/* Both return addresses lead to the bottom, and so does an interpreted frame. */
WRAP(bool, midp_unwind, struct walk *walk, struct frame frame, bool called_java)
{
    add_frame(walk, frame.pc, 0, MID_FRAME_UNKNOWN);
    return called_java &&
           (frame.pc == TRUE_RETURN || frame.pc == OLD_RETURN || frame.pc == INTERPRETER);
}

WRAP(struct blob, midp_find_blob, const struct layout *layout, uintptr_t pc)
{
    (void)layout;
    return (struct blob){pc, pc == IN_LINKER ? BLOB_LINKER : BLOB_NONE};
}

static struct walk walk_over(const struct jvm *jvm, struct range stack)
{
    static uint64_t methods[4];
    return (struct walk){.jvm = jvm,
                         .layout = &jvm->layout,
                         .stack = stack,
                         .methods = methods,
                         .capacity = COUNT_OF(methods)};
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
    struct walk walk = walk_over(&jvm, (struct range){(uintptr_t)stack, sizeof stack});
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
    return walk.methods[0];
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

/* Whether the top frame is that of the method being entered, with so much of its frame pushed. */
static bool finds_entered_method(int words_pushed, bool rbx_is_borrowed)
{
    static const struct jvm jvm = {.layout = {.interpreter = {INTERPRETER, 0x1000}, .bcp_slot = -8},
                                   .entries = {{{BUILDING_FRAME - 16, 64}, BUILDING_FRAME}},
                                   .entry_count = 1};
    const uintptr_t no_code = 0, method = (uintptr_t)&no_code, other = (uintptr_t)&method;
    uintptr_t stack[32] = {0}, *fp = &stack[16];
    fp[SLOT_RETURN] = TRUE_RETURN;
    fp[SLOT_METHOD] = words_pushed >= -SLOT_METHOD ? (uintptr_t)&method : (uintptr_t)&other;
    struct walk walk = walk_over(&jvm, (struct range){(uintptr_t)stack, sizeof stack});
    ucontext_t context = {0};
    greg_t *registers = context.uc_mcontext.gregs;
    registers[REG_RIP] = BUILDING_FRAME;
    registers[REG_RSP] = (greg_t)(fp - words_pushed);
    registers[REG_RBP] = (greg_t)fp;
    registers[REG_RBX] = (greg_t)(rbx_is_borrowed ? &other : &method);
    return midp_walk_from_registers(&walk, &context) && walk.methods[0] == (uintptr_t)&method;
}

TEST(a_method_being_entered_is_in_rbx_until_it_is_in_its_frame)
{
    for (int words_pushed = 0; words_pushed <= 8; words_pushed++)
        assert_true(finds_entered_method(words_pushed, words_pushed >= -SLOT_METHOD));
}

RUN_TESTS(cmocka_unit_test(a_method_being_entered_is_in_rbx_until_it_is_in_its_frame),
          cmocka_unit_test(nor_is_one_in_the_room_that_an_intrinsic_has_made),
          cmocka_unit_test(the_return_address_is_found_in_either_place),
          cmocka_unit_test(a_word_of_the_callers_own_frame_is_not_taken_for_it),
          cmocka_unit_test(of_two_that_fit_neither_is_taken))
