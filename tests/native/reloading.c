#include "reloading.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define VERSIONS 6
#define THREADS 3
#define ROUNDS_OF_A_THREAD 5
#define PATH "./p.so"

void give_up(const char *what)
{
    const char *loaders_error = dlerror();
    fprintf(stderr, "%s: %m %s\n", what, loaders_error ? loaders_error : "");
    _exit(1);
}

static const char *spell(const char *prefix, int version)
{
    static _Thread_local char text[64];
    snprintf(text, sizeof text, "%s%d.so", prefix, version);
    return text;
}

static void copy_into(int to, int version)
{
    const int from = open(spell("v", version), O_RDONLY);
    if (from < 0 || sendfile(to, from, NULL, 1 << 30) <= 0)
        give_up("copying");
    close(from);
}

/* In place, if the file exists. */
static const char *copy_to(const char *path, int version)
{
    const int to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    copy_into(to, version);
    close(to);
    return path;
}

static __attribute__((noinline)) void use_plugin(void *plugin)
{
    void (**work)(void) = plugin ? dlsym(plugin, "plugin_work") : NULL;
    if (!work)
        give_up("loading");
    (*work)();
    __asm__ volatile("");
}

static void *load(const char *path)
{
    return dlopen(path, RTLD_NOW);
}

static void use_and_unload(void *plugin)
{
    use_plugin(plugin);
    if (dlclose(plugin) != 0)
        give_up("unloading");
}

static void control(int version)
{
    use_plugin(load(spell("./v", version)));
}

static void unload(int version)
{
    static void *plugins[VERSIONS];
    use_plugin(plugins[version] = load(spell("./v", version)));
    for (int i = 0; version == VERSIONS - 1 && i < VERSIONS; i++)
        dlclose(plugins[i]);
}

static void reuse(int version)
{
    if (version < VERSIONS - 1)
        use_and_unload(load(spell("./v", version)));
    else
        control(version);
}

static void replace(int version)
{
    unlink(PATH);
    use_and_unload(load(copy_to(PATH, version)));
}

static void overwrite(int version)
{
    use_and_unload(load(copy_to(PATH, version)));
}

static void delete_later(int version)
{
    void *plugin = load(copy_to(PATH, version));
    unlink(PATH);
    use_and_unload(plugin);
}

static void from_descriptor(int file, int version)
{
    char path[32];
    copy_into(file, version);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *plugin = load(path);
    close(file);
    use_and_unload(plugin);
}

static void delete_early(int version)
{
    const int file = open(PATH, O_RDWR | O_CREAT | O_EXCL, 0700);
    unlink(PATH);
    from_descriptor(file, version);
}

static void in_memory(int version)
{
    from_descriptor(memfd_create("plugin", 0), version);
}

/* The other directory has another version under that name. */
static void change_directory(int version)
{
    unlink("elsewhere/" PATH);
    copy_to("elsewhere/" PATH, (version + 1) % VERSIONS);
    unlink(PATH);
    void *plugin = load(copy_to(PATH, version));
    if (chdir("elsewhere") != 0)
        give_up("chdir");
    use_and_unload(plugin);
    if (chdir("..") != 0)
        give_up("chdir");
}

static void dependency(int version)
{
    use_and_unload(load(spell("./needs-v", version)));
}

static void through_opener(int version, int flags)
{
    void *opener = dlopen("./opener.so", flags);
    void *(*open_beside)(const char *, int) = NULL;
    *(void **)&open_beside = opener ? dlsym(opener, "open_beside") : NULL;
    use_and_unload(open_beside ? open_beside(spell("v", version), flags) : NULL);
    dlclose(opener);
}

static void runpath(int version)
{
    through_opener(version, RTLD_NOW);
}

static void deepbind(int version)
{
    through_opener(version, RTLD_NOW | RTLD_DEEPBIND);
}

static void new_namespace(int version)
{
    use_and_unload(dlmopen(LM_ID_NEWLM, spell("./v", version), RTLD_NOW));
}

static void *reload_on_thread(void *number)
{
    char path[32];
    snprintf(path, sizeof path, "./thread-%d.so", (int)(intptr_t)number);
    for (int i = 0; i < ROUNDS_OF_A_THREAD; i++) {
        unlink(path);
        use_and_unload(load(copy_to(path, (i + (int)(intptr_t)number) % VERSIONS)));
    }
    return NULL;
}

static void threads(int version)
{
    pthread_t started[THREADS];
    for (intptr_t i = 0; i < THREADS; i++) {
        if (pthread_create(&started[i], NULL, reload_on_thread, (void *)(version + i)) != 0)
            give_up("starting a thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

/* Each is cut shorter than the one before. */
static void cut_short(int version)
{
    const char *path = spell("./v", version);
    use_and_unload(load(path));
    const int file = open(path, O_WRONLY);
    const off_t sizes[VERSIONS] = {lseek(file, 0, SEEK_END) - 100, 8192, 4096, 1000, 10, 0};
    if (ftruncate(file, sizes[version]) != 0)
        give_up("truncating");
    close(file);
}

bool reload_plugins(const char *way)
{
    static const struct {
        const char *name;
        void (*run)(int version);
    } ways[] = {
        {"control", control},
        {"unload", unload},
        {"reuse", reuse},
        {"replace", replace},
        {"overwrite", overwrite},
        {"delete", delete_later},
        {"memfd", in_memory},
        {"delete-early", delete_early},
        {"chdir", change_directory},
        {"runpath", runpath},
        {"dependency", dependency},
        {"deepbind", deepbind},
        {"threads", threads},
        {"dlmopen", new_namespace},
        {"truncate", cut_short},
    };
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        for (int version = 0; strcmp(way, ways[i].name) == 0; version++) {
            if (version == VERSIONS)
                return true;
            ways[i].run(version);
        }
    }
    return false;
}

void load_and_damage(unsigned seed)
{
    replace(0);
    const int file = open(PATH, O_WRONLY);
    const off_t size = lseek(file, 0, SEEK_END);
    /* The DWARF, the symbols and the section headers are at the end. */
    const off_t span = seed % 8 == 0 || size < 8192 ? size : 8192;
    for (unsigned left = 1 + seed % 32; left > 0; left--) {
        const char byte = (char)(rand_r(&seed) % 3 ? rand_r(&seed) : 0xFF);
        if (pwrite(file, &byte, 1, size - 1 - rand_r(&seed) % span) != 1)
            give_up("damaging");
    }
    close(file);
}
