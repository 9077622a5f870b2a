/* Usage: host PLUGIN...  Installs each under one name, runs it, unloads it and deletes it. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define INSTALLED "./plugin.so"

static int run_plugin(const char *version)
{
    unlink(INSTALLED);
    void *plugin = link(version, INSTALLED) == 0 ? dlopen(INSTALLED, RTLD_NOW) : NULL;
    unsigned (**entry)(void) = plugin ? dlsym(plugin, "entry") : NULL;
    if (!entry) {
        fprintf(stderr, "cannot load %s\n", version);
        return 1;
    }
    (*entry)();
    return dlclose(plugin) != 0 || unlink(INSTALLED) != 0;
}

int main(int argc, char **argv)
{
    int failed = 0;
    for (int round = 0; round < 10; round++) {
        for (int i = 1; i < argc && !failed; i++)
            failed = run_plugin(argv[i]);
    }
    return failed;
}
