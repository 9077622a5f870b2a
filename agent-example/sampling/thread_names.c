#include "sampling/thread_names.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool thread_names_create(struct thread_names *names, size_t capacity)
{
    pthread_mutex_init(&names->lock, NULL);
    return table_create(&names->generations[0], capacity) &&
           table_create(&names->generations[1], capacity);
}

void thread_names_destroy(struct thread_names *names)
{
    table_destroy(&names->generations[0]);
    table_destroy(&names->generations[1]);
}

bool thread_short_name(pid_t tid, char name[SHORT_NAME_BYTES])
{
    char path[48];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = file < 0 ? 0 : read(file, name, SHORT_NAME_BYTES);
    name[length > 0 ? length - 1 : 0] = '\0'; /* in place of the newline */
    if (file >= 0)
        close(file);
    return length > 0;
}

void thread_names_learn(struct thread_names *names, pid_t tid, uint32_t serial, const char *name)
{
    char short_name[SHORT_NAME_BYTES];
    if (!*name || !thread_short_name(tid, short_name))
        return;
    const struct iovec key[] = {{&serial, sizeof serial}, {short_name, strlen(short_name)}};
    pthread_mutex_lock(&names->lock);
    struct table *table = &names->generations[names->newer];
    const uint32_t whole = table_intern_bytes(table, name, strlen(name) + 1);
    const uint32_t link = whole ? table_intern(table, key, 2) : 0;
    if (link)
        entry_set(table_entry(table, link), whole);
    pthread_mutex_unlock(&names->lock);
}

static const char *find_in(const struct table *table, uint32_t serial, const char *short_name)
{
    const struct iovec key[] = {{&serial, sizeof serial}, {(void *)short_name, strlen(short_name)}};
    const uint32_t link = table_find(table, key, 2);
    const uint32_t whole = link ? (uint32_t)entry_value(table_entry(table, link)) : 0;
    return whole ? (const char *)table_entry(table, whole)->key : NULL;
}

void thread_names_find(struct thread_names *names, uint32_t serial, const char *short_name,
                       char name[THREAD_NAME_BYTES])
{
    pthread_mutex_lock(&names->lock);
    const char *found = find_in(&names->generations[names->newer], serial, short_name);
    if (!found)
        found = find_in(&names->generations[!names->newer], serial, short_name);
    snprintf(name, THREAD_NAME_BYTES, "%s", found ? found : short_name);
    pthread_mutex_unlock(&names->lock);
}

void thread_names_age(struct thread_names *names)
{
    pthread_mutex_lock(&names->lock);
    names->newer = !names->newer;
    table_clear(&names->generations[names->newer]);
    pthread_mutex_unlock(&names->lock);
}
