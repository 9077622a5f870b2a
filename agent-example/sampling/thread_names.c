#include "sampling/thread_names.h"

#include <stdio.h>
#include <string.h>

#define ELLIPSIS "\xE2\x80\xA6"

/* It has no padding, and zeros after the name. */
struct key {
    uint32_t label;
    char short_name[SHORT_NAME_BYTES];
};

void thread_names_init(struct thread_names *names, size_t byte_limit)
{
    pthread_mutex_init(&names->lock, NULL);
    names->generations[0].byte_limit = names->generations[1].byte_limit = byte_limit;
}

void thread_names_destroy(struct thread_names *names)
{
    table_clear(&names->generations[0]);
    table_clear(&names->generations[1]);
}

static struct key key_of(uint32_t label, const char *short_name)
{
    struct key key = {.label = label};
    memcpy(key.short_name, short_name, strnlen(short_name, sizeof key.short_name));
    return key;
}

static const char *find_in(const struct table *table, uint32_t label, const char *short_name)
{
    const struct key key = key_of(label, short_name);
    const uint32_t link = table_find(table, &key, sizeof key);
    const uint32_t whole = link ? (uint32_t)table_entry(table, link)->value : 0;
    return whole ? (const char *)table_entry(table, whole)->key : NULL;
}

static const char *find(const struct thread_names *names, uint32_t label, const char *short_name)
{
    const char *found = find_in(&names->generations[names->newer], label, short_name);
    return found ? found : find_in(&names->generations[!names->newer], label, short_name);
}

/* From JDK 26 on, the short name of a longer one is its first 7 bytes, "..", and its last 6. */
#define BYTES_BEFORE_DOTS 7
#define BYTES_AFTER_DOTS 6

static void shorten_with_dots(const char *name, char short_name[SHORT_NAME_BYTES])
{
    const size_t length = strlen(name);
    if (length < SHORT_NAME_BYTES)
        memcpy(short_name, name, length + 1);
    else
        snprintf(short_name, SHORT_NAME_BYTES, "%.*s..%.*s", BYTES_BEFORE_DOTS, name,
                 BYTES_AFTER_DOTS, name + length - BYTES_AFTER_DOTS);
}

static bool has_dots(const char *short_name)
{
    return strlen(short_name) == SHORT_NAME_BYTES - 1 &&
           strncmp(short_name + BYTES_BEFORE_DOTS, "..", 2) == 0;
}

bool thread_name_fits(const char *short_name, const char *name)
{
    char dotted[SHORT_NAME_BYTES];
    shorten_with_dots(name, dotted);
    return strncmp(name, short_name, strlen(short_name)) == 0 || strcmp(dotted, short_name) == 0;
}

static size_t shared_length(const char *left, const char *right)
{
    size_t length = 0;
    while (left[length] && left[length] == right[length])
        length++;
    return length;
}

/*
 * Writes what is sure of a name that is `earlier`, `name` or one that was not seen. That is never
 * longer than a short name: those that were not seen may differ sooner than these two.
 */
static void write_sure_part(const char *short_name, const char *earlier, const char *name,
                            char sure[THREAD_NAME_BYTES])
{
    size_t length = strlen(short_name);
    /* The kernel has followed the renaming, unless another thread did it. */
    if (!thread_name_fits(short_name, name)) {
        length = shared_length(earlier, name);
        length = length < SHORT_NAME_BYTES ? length : SHORT_NAME_BYTES - 1;
    } else if (has_dots(short_name) || (length < SHORT_NAME_BYTES - 1 && !name[length])) {
        memcpy(sure, short_name, length + 1);
        return;
    }
    snprintf(sure, THREAD_NAME_BYTES, "%.*s", (int)length, name);
    /* A character that is cut in two goes whole. */
    size_t start = length;
    while (start > 0 && (sure[start - 1] & 0xC0) == 0x80)
        start--;
    const unsigned char first = start > 0 ? (unsigned char)sure[--start] : 0;
    if (first >= 0xC0 && length - start < (first >= 0xE0 ? 3U : 2U))
        length = start;
    memcpy(sure + length, ELLIPSIS, sizeof ELLIPSIS);
}

static void learn(struct thread_names *names, uint32_t label, const char *short_name,
                  const char *name)
{
    char sure[THREAD_NAME_BYTES];
    const char *earlier = find(names, label, short_name);
    if (earlier && strcmp(earlier, name) != 0) {
        write_sure_part(short_name, earlier, name, sure);
        name = sure;
    }
    const struct key key = key_of(label, short_name);
    struct table *table = &names->generations[names->newer];
    const uint32_t whole = table_intern(table, name, strlen(name) + 1);
    const uint32_t link = table_intern(table, &key, sizeof key);
    if (link)
        table_entry(table, link)->value = whole;
}

void thread_names_learn(struct thread_names *names, uint32_t label, const char *short_name,
                        const char *name)
{
    if (!*name)
        return;
    /* A new thread has its parent's short name, and is about to get one of these. */
    char cut[SHORT_NAME_BYTES], dotted[SHORT_NAME_BYTES];
    snprintf(cut, sizeof cut, "%.*s", SHORT_NAME_BYTES - 1, name);
    shorten_with_dots(name, dotted);
    pthread_mutex_lock(&names->lock);
    learn(names, label, short_name, name);
    if (strcmp(cut, short_name) != 0)
        learn(names, label, cut, name);
    if (strcmp(dotted, short_name) != 0 && strcmp(dotted, cut) != 0)
        learn(names, label, dotted, name);
    pthread_mutex_unlock(&names->lock);
}

void thread_names_find(struct thread_names *names, uint32_t label, const char *short_name,
                       char name[THREAD_NAME_BYTES])
{
    pthread_mutex_lock(&names->lock);
    const char *found = find(names, label, short_name);
    if (found || !label)
        snprintf(name, THREAD_NAME_BYTES, "%s", found ? found : short_name);
    else
        write_sure_part(short_name, short_name, short_name, name);
    pthread_mutex_unlock(&names->lock);
}

void thread_names_age(struct thread_names *names)
{
    pthread_mutex_lock(&names->lock);
    names->newer = !names->newer;
    table_clear(&names->generations[names->newer]);
    pthread_mutex_unlock(&names->lock);
}
