/* Each version has another name for its function, at the same address, and does more work. */
#ifndef FUNCTION
#define FUNCTION price_rule
#define EFFORT 1
#endif

static inline unsigned mix(unsigned value)
{
    return (value ^ value >> 15) * 0x2C1B3C6DU;
}

static unsigned FUNCTION(void)
{
    unsigned value = 1;
    for (unsigned i = 0; i < EFFORT * 10000000U; i++)
        value = mix(value + i);
    return value;
}

unsigned (*entry)(void) = FUNCTION;
