#include "sampling/tasks.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct translation {
    pid_t task, tid;
};

/* The thread IDs of the last listing, since reading each status every second is slow. */
static void *translations;

/* The last number of the NSpid line; or 0. `levels` gets how many numbers it has. */
static pid_t innermost_number(const char *status_path, int *levels)
{
    FILE *status = fopen(status_path, "re");
    char line[512];
    pid_t number = 0;
    *levels = 0;
    while (status && !number && fgets(line, sizeof line, status)) {
        if (strncmp(line, "NSpid:", strlen("NSpid:")) != 0)
            continue;
        for (const char *tab = line; (tab = strchr(tab, '\t')); ++*levels)
            number = atoi(++tab);
    }
    if (status)
        fclose(status);
    return number;
}

static int compare_tasks(const void *left, const void *right)
{
    return ((const struct translation *)left)->task - ((const struct translation *)right)->task;
}

/* 0 if the thread has ended. */
static pid_t translate(pid_t task, void *const *earlier)
{
    struct translation found = {task, 0};
    struct translation **known = tfind(&found, earlier, compare_tasks);
    char path[48];
    int levels;
    snprintf(path, sizeof path, "/proc/self/task/%d/status", task);
    found.tid = known ? (*known)->tid : innermost_number(path, &levels);

    struct translation *kept = found.tid ? malloc(sizeof *kept) : NULL;
    if (kept)
        *kept = found;
    struct translation **node = kept ? tsearch(kept, &translations, compare_tasks) : NULL;
    if (!node || *node != kept)
        free(kept);
    return found.tid;
}

bool tasks_for_each(void (*visit)(pid_t tid, pid_t task))
{
    int levels;
    innermost_number("/proc/self/status", &levels);
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return false;
    void *earlier = translations;
    translations = NULL;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        const pid_t task = atoi(entry->d_name);
        const pid_t tid = task && levels > 1 ? translate(task, &earlier) : task;
        if (tid)
            visit(tid, task);
    }
    tdestroy(earlier, free);
    closedir(tasks);
    return true;
}

bool task_short_name(pid_t task, char name[SHORT_NAME_BYTES])
{
    char path[48];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", task);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = file < 0 ? 0 : read(file, name, SHORT_NAME_BYTES);
    name[length > 0 ? length - 1 : 0] = '\0'; /* in place of the newline */
    if (file >= 0)
        close(file);
    return length > 0;
}
