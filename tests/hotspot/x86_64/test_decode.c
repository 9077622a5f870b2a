/* The decoder, against the lengths that the assembler gives, and what the manual says is written.
 */
#include "assemble.h"
#include "jvm/hotspot/x86_64/decode.h"
#include "support.h"

/* Each instruction of the text is followed by its length, in a byte. */
#define EACH(variable, values, text) ".irp " variable ", " values "\n" text "\n.endr\n"
#define MEASURED(instruction) "1: " instruction "\n2: .byte 2b - 1b\n"

#define ADDRESSES                                                                                  \
    "\"(%%rax)\", \"(%%rsp)\", \"(%%rbp)\", \"(%%r12)\", \"(%%r13)\", \"8(%%rbx)\", "              \
    "\"999(%%r15)\", \"999(%%rip)\", \"999\", \"999(,%%rcx,8)\", \"(%%rax,%%r9,2)\", "             \
    "\"8(%%rbp,%%rcx)\", \"999(%%rsp,%%rcx,4)\", \"8(%%eax)\""

/* With each way to address memory, as \at. */
#define assert_lengths(instruction)                                                                \
    check_lengths(ASSEMBLE(EACH("at", ADDRESSES, MEASURED(instruction))), instruction)
#define assert_length(text) check_length(ASSEMBLE(text), text)
#define assert_unknown(text) assert_int_equal(decode(ASSEMBLE(text).start).next, 0)
#define assert_writes(text, registers) check_written(ASSEMBLE(text), registers, text)
#define R(number) (1U << (number))

static struct instruction decode(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc, &decoded);
    return decoded;
}

static void check_length(struct code code, const char *text)
{
    if (decode(code.start).next != code.end)
        fail_msg("%s: %ld bytes", text, (long)(decode(code.start).next - code.start));
}

static void check_written(struct code code, unsigned registers, const char *text)
{
    check_length(code, text);
    if (decode(code.start).written != registers)
        fail_msg("%s: writes %#x", text, decode(code.start).written);
}

static void check_lengths(struct code code, const char *text)
{
    assert_true(code.start < code.end);
    for (uintptr_t at = code.start, next; at < code.end; at = next + 1) {
        next = decode(at).next;
        if (next <= at || next >= code.end || *(const uint8_t *)next != next - at)
            fail_msg("%s: wrong at byte %ld", text, (long)(at - code.start));
    }
}

/* With each of those names as \op. */
#define assert_family(names, instruction)                                                          \
    check_lengths(ASSEMBLE(EACH("op", names, EACH("at", ADDRESSES, MEASURED(instruction)))), names)

#define ARITHMETIC "add, or, adc, sbb, and, sub, xor, cmp, test, mov"
#define CONDITIONS "o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g"

TEST(operations_on_integers)
{
    assert_family(ARITHMETIC, "\\op %%cl, \\at");
    assert_family(ARITHMETIC, "\\op %%r9, \\at");
    assert_family(ARITHMETIC, "\\op \\at, %%cl");
    assert_family(ARITHMETIC, "\\op \\at, %%ecx");
    assert_family("inc, dec, not, neg, mul, imul, div, idiv, shl, sar", "\\op\\()q \\at");
    assert_family("inc, dec, not, neg, mul, imul, div, idiv, shl, sar", "\\op\\()b \\at");
    assert_family("lea, imul, movslq, movzbq, movswq, bsf, bsr, popcnt, lzcnt", "\\op \\at, %%rdx");
    assert_family("xchg, xadd, cmpxchg, bts, btr, btc", "lock \\op %%rdx, \\at");
    assert_family(CONDITIONS, "cmov\\op \\at, %%edx");
    assert_family(CONDITIONS, "set\\op \\at");
    assert_family("fldl, fstpl, flds, fildl, prefetchw, prefetchnta, ldmxcsr, nopw", "\\op \\at");
    assert_family("cltq, cqto, nop, pause, cpuid, rdtsc, lfence, cld, stosq, vzeroupper", "\\op");
    assert_length("bswap %%r9");
    assert_length("rep movsb");
    assert_length("mov %%fs:8, %%rcx");
}

TEST(immediates_of_each_width)
{
    assert_family(ARITHMETIC, "\\op\\()b $1, \\at");
    assert_family(ARITHMETIC, "\\op\\()w $999, \\at");
    assert_family(ARITHMETIC, "\\op\\()l $1, \\at");
    assert_family(ARITHMETIC, "\\op\\()q $999, \\at");
    assert_family(ARITHMETIC, "\\op $1, %%al");
    assert_family(ARITHMETIC, "\\op $999, %%ax");
    assert_family(ARITHMETIC, "\\op $999, %%eax");
    assert_family(ARITHMETIC, "\\op $999, %%rax");
    assert_family("shl, sar, rol, bt", "\\op\\()q $3, \\at");
    assert_family("shld, shrd", "\\op $3, %%rax, \\at");
    assert_lengths("imul $3, \\at, %%eax");
    assert_lengths("imul $999, \\at, %%eax");
    assert_length("movabs $0x123456789, %%r10");
}

/* As in each call for a thread-local variable, in libjvm. */
TEST(a_wide_prefix_overrules_a_short_one)
{
    assert_length(".byte 0x66, 0x66, 0x48\ncall 9f");
}

TEST(operations_on_vectors)
{
#define PLAIN "addsd, mulps, xorpd, pxor, paddq, pcmpeqb, punpcklbw, pshufb, pmulld, aesenc"
#define WITH_BYTE "shufps, cmpps, palignr, pblendw, pclmulqdq"
    assert_family(PLAIN, "\\op \\at, %%xmm9");
    assert_family(PLAIN, "v\\op \\at, %%xmm1, %%xmm2");
    assert_family(WITH_BYTE ", pshufd, pinsrw, pcmpestri, roundsd", "\\op $1, \\at, %%xmm1");
    assert_family(WITH_BYTE, "v\\op $1, \\at, %%xmm1, %%xmm2");
    assert_family("vpaddd, vpshufb, vaddph, vfmadd132ph", "\\op \\at, %%zmm1, %%zmm20");
    assert_lengths("vpternlogd $1, \\at, %%zmm1, %%zmm2");
    assert_lengths("vmovdqu %%ymm1, \\at");
    assert_lengths("kmovq \\at, %%k1");
    assert_lengths("rorx $3, \\at, %%rax");
    assert_length("psrlq $3, %%xmm1");
    assert_length("vpsrlq $3, %%ymm1, %%ymm2");
    assert_length("pextrw $3, %%xmm1, %%eax");
}

TEST(jumps_and_calls)
{
    assert_family(CONDITIONS, "j\\op . + 20");
    assert_family(CONDITIONS, "j\\op . + 999");
    assert_family("call, jmp", "\\op . + 999");
    assert_family("call, jmp", "\\op *\\at");
    assert_family("ret, leave, pushfq, popfq, syscall, endbr64", "\\op");
}

TEST(the_registers_that_are_written)
{
    assert_writes("add %%ecx, %%r13d", R(R13));
    assert_writes("sub (%%rsp), %%ebp", R(RBP));
    assert_writes("cmp %%rbp, %%r13", 0);
    assert_writes("cmp $999, %%rbx", 0);
    assert_writes("test $15, %%spl", 0);
    assert_writes("xchg %%rbp, %%r9", R(RBP) | R(R9));
    assert_writes("xchg %%rax, %%r8", R(RAX) | R(R8));
    assert_writes("nop", 0);
    assert_writes("neg %%r13", R(R13));
    assert_writes("mul %%rbp", R(RAX) | R(RDX));
    assert_writes("dec %%ebx", R(RBX));
    assert_writes("shl $3, %%rbp", R(RBP));
    assert_writes("cmove %%rax, %%rbp", R(RBP));
    assert_writes("movzwl (%%rbx), %%r13d", R(R13));
    assert_writes("bswap %%r13", R(R13));
    assert_writes("crc32q %%rax, %%rbp", R(RBP));
    assert_writes("mulx %%rax, %%r13, %%rbp", R(R13) | R(RBP));
    assert_writes("blsr %%rax, %%r13", R(R13));
    assert_writes("rorx $3, %%rax, %%rbp", R(RBP));
    assert_writes("cpuid", R(RAX) | R(RBX) | R(RCX) | R(RDX));
}

/* ah and xmm4 have the number of rsp, and ch and xmm5 that of rbp. */
TEST(other_registers_are_not_taken_for_general_ones)
{
    assert_writes("mov $1, %%ah", R(RAX));
    assert_writes("sete %%ch", R(RCX));
    assert_writes("sete %%bpl", R(RBP));
    assert_writes("movq %%xmm1, %%rbp", R(RBP));
    assert_writes("movq %%xmm5, %%xmm4", 0);
    assert_writes("vmovq %%xmm5, %%xmm4", 0);
    assert_writes("vmovq %%xmm4, %%r13", R(R13));
    assert_writes("vpmovmskb %%ymm4, %%r13d", R(R13));
    assert_writes("vpextrq $1, %%xmm4, %%rbp", R(RBP));
    assert_writes("cvttsd2si %%xmm4, %%rbp", R(RBP));
    assert_writes("vpxor %%ymm4, %%ymm5, %%ymm4", 0);
    assert_writes("kmovq %%k4, %%r13", R(R13));
    assert_writes("kmovq %%rbp, %%k4", 0);
    assert_writes("korq %%k5, %%k5, %%k4", 0);
    assert_writes("vcvttps2udq %%zmm5, %%zmm4", 0);
}

TEST(what_is_unknown_or_fatal)
{
    assert_unknown("hlt");
    assert_unknown("int3");
    assert_unknown("ud2");
    assert_unknown(".zero 2");
    assert_unknown(".fill 20, 1, 0x66");
    assert_unknown(".byte 0x62, 0xF4, 0x64, 0x18, 0xFF, 0xF0"); /* APX's push2 */
}

RUN_TESTS(cmocka_unit_test(operations_on_integers), cmocka_unit_test(immediates_of_each_width),
          cmocka_unit_test(a_wide_prefix_overrules_a_short_one),
          cmocka_unit_test(operations_on_vectors), cmocka_unit_test(jumps_and_calls),
          cmocka_unit_test(the_registers_that_are_written),
          cmocka_unit_test(other_registers_are_not_taken_for_general_ones),
          cmocka_unit_test(what_is_unknown_or_fatal))
