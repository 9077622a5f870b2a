#include "stand_ins.h"

#include <stdlib.h>
#include <sys/mman.h>

#define LONGEST_CHAIN 5
#define HUGE_PAGE ((size_t)2 << 20)

/* With the huge pages that the library asks for, or the comparison would flatter it. */
static void *allocate_huge(size_t size)
{
    size_t rounded = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, rounded);
    require(memory, "allocating memory");
    if (size > HUGE_PAGE)
        madvise(memory, rounded, MADV_HUGEPAGE);
    return memory;
}

mid_handle *raw_create(size_t methods)
{
    mid_handle *slots = allocate_huge(methods * sizeof *slots);
    for (size_t i = 0; i < methods; i++)
        slots[i] = handle_of_method(i);
    return slots;
}

void raw_resolve(const uint64_t *ids, size_t count, mid_handle *handles)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        handles[i] = *(const mid_handle *)ids[i];
}

struct node {
    struct node *next;
    uint64_t id;
    mid_handle handle;
};

struct hash {
    struct node **buckets;
    uint64_t mask, next_id;
};

struct hash *hash_create(size_t methods)
{
    size_t buckets = 1024;
    while (methods > LONGEST_CHAIN * buckets)
        buckets *= 2;
    struct hash *hash = allocate(1, sizeof *hash);
    *hash = (struct hash){allocate(buckets, sizeof(struct node *)), buckets - 1, 0};
    return hash;
}

static struct node **link_to(const struct hash *hash, uint64_t id)
{
    struct node **link = &hash->buckets[id & hash->mask];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

uint64_t hash_add_class(struct hash *hash, size_t class_number)
{
    for (size_t i = 0; i < CLASS_METHODS; i++, hash->next_id++) {
        struct node **bucket = &hash->buckets[hash->next_id & hash->mask];
        struct node *node = allocate(1, sizeof *node);
        *node = (struct node){*bucket, hash->next_id,
                              handle_of_method(class_number * CLASS_METHODS + i)};
        *bucket = node;
    }
    return hash->next_id - CLASS_METHODS;
}

void hash_remove_class(struct hash *hash, uint64_t first_id)
{
    for (uint64_t id = first_id; id < first_id + CLASS_METHODS; id++) {
        struct node **link = link_to(hash, id), *node = *link;
        require(node, "removing from the hash table");
        *link = node->next;
        free(node);
    }
}

void hash_resolve(const struct hash *hash, const uint64_t *ids, size_t count, mid_handle *handles)
{
    for (size_t i = 0; i < count; i++) {
        const struct node *node = *link_to(hash, ids[i]);
        handles[i] = node ? node->handle : 0;
    }
}
