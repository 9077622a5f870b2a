// As an exception lands, libgcc overwrites the saved registers of the frames that it leaves.
#include <alloca.h>
#include <ctime>

static __attribute__((noinline)) void descend(int depth)
{
    // A frame of no fixed size is found by its frame pointer.
    asm volatile("" : : "r"(alloca(depth + 1)) : "memory");
    if (depth == 0)
        throw depth;
    descend(depth - 1);
    asm volatile("");
}

int main()
{
    for (long rounds = 0; rounds % 1000 != 0 || std::clock() < 2 * CLOCKS_PER_SEC; rounds++) {
        try {
            descend(rounds % 2);
        } catch (int) {
        }
    }
}
