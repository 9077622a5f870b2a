/* A register dump for a crash handler. Signal-safe. */
#include "diagnostics/atlas.h"
#include "diagnostics/text.h"

#include <errno.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)

static const struct {
    char name[4];
    int number;
} registers[] = {
    {"rax", REG_RAX}, {"rbx", REG_RBX}, {"rcx", REG_RCX}, {"rdx", REG_RDX}, {"rsi", REG_RSI},
    {"rdi", REG_RDI}, {"rbp", REG_RBP}, {"rsp", REG_RSP}, {"r8", REG_R8},   {"r9", REG_R9},
    {"r10", REG_R10}, {"r11", REG_R11}, {"r12", REG_R12}, {"r13", REG_R13}, {"r14", REG_R14},
    {"r15", REG_R15}, {"rip", REG_RIP},
};

#define REGISTER_COUNT (sizeof registers / sizeof *registers)

static uint64_t name_register(const ucontext_t *context, size_t i, struct text *name)
{
    midp_text_add(name, registers[i].name);
    return (uint64_t)context->uc_mcontext.gregs[registers[i].number];
}

#elif defined(__aarch64__)

#define NUMBERED_REGISTERS 31
#define REGISTER_COUNT (NUMBERED_REGISTERS + 2)

static uint64_t name_register(const ucontext_t *context, size_t i, struct text *name)
{
    if (i < NUMBERED_REGISTERS) {
        midp_text_add(name, "x");
        midp_text_add_decimal(name, i);
        return context->uc_mcontext.regs[i];
    }
    midp_text_add(name, i == NUMBERED_REGISTERS ? "sp" : "pc");
    return i == NUMBERED_REGISTERS ? context->uc_mcontext.sp : context->uc_mcontext.pc;
}

#endif

static bool write_all(int fd, const char *from, const char *end)
{
    while (from < end) {
        /* write() itself is a cancellation point. */
        long written = syscall(SYS_write, fd, from, (size_t)(end - from));
        if (written < 0 && errno != EINTR)
            return false;
        from += written > 0 ? written : 0;
    }
    return true;
}

static bool write_register(const struct atlas *atlas, const ucontext_t *context, size_t i, int fd)
{
    mid_description description;
    char line[sizeof description.text + 32];
    struct text text = text_begin(line, sizeof line);
    uint64_t word = name_register(context, i, &text);
    midp_text_add(&text, text.next - line < 3 ? "  " : " ");
    midp_text_add_hex(&text, word, 16);
    midp_text_add(&text, " ");
    midp_describe(atlas, word, &description);
    midp_text_add(&text, description.text);
    midp_text_add(&text, "\n");
    return write_all(fd, line, text.next);
}

mid_status midp_describe_registers(const struct atlas *atlas, const void *ucontext, int fd)
{
    int saved_errno = errno;
    bool written = true;
    for (size_t i = 0; written && i < REGISTER_COUNT; i++)
        written = write_register(atlas, ucontext, i, fd);
    errno = saved_errno;
    return written ? MID_OK : MID_E_SYSTEM;
}
