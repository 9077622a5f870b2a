/*
 * Between two samples, or two new loaders, the host pushes our code out of every cache. Fetched
 * back line by line as it runs, the code then takes longer than the data. So the functions of each
 * such path lie side by side, and the first to run in each library asks for all of them at once.
 */
#ifndef MIDP_HOT_H
#define MIDP_HOT_H

#define IN_SAMPLING __attribute__((section("midp_sampling")))
#define IN_SAMPLING_TABLES __attribute__((section("midp_sampling_tables"))) /* constants */
#define IN_SIGHTING __attribute__((section("midp_sighting")))
#define IN_REGISTERING __attribute__((section("midp_registering")))

/*
 * Signal-safe. `path` is the end of a section's name, and the caller is in that section, which
 * therefore exists. The symbols are hidden by hand: gcc drops the attribute of a renamed symbol.
 */
#define PREFETCH_CODE(path)                                                                        \
    do {                                                                                           \
        extern const char start_of_##path[] __asm__("__start_midp_" #path)                         \
            __attribute__((visibility("hidden")));                                                 \
        extern const char end_of_##path[] __asm__("__stop_midp_" #path)                            \
            __attribute__((visibility("hidden")));                                                 \
        __asm__(".hidden __start_midp_" #path ", __stop_midp_" #path);                             \
        for (const char *line = start_of_##path; line < end_of_##path; line += 64)                 \
            __builtin_prefetch(line, 0, 2); /* into the cache that code and data share */          \
    } while (0)

#endif
