/*
 * Running the runtime's and the agents' callbacks, with the mutex released. They go in whole
 * batches: taking the mutex for each would let a busy registering thread starve them.
 */
#ifndef MIDP_CALLBACKS_H
#define MIDP_CALLBACKS_H

#include "reclaim/holds.h"

struct callbacks {
    struct holds *holds;
    struct lock *lock;
    mid_registry *registry; /* only to be handed to agents */
    mid_metadata_callback *on_metadata_free;
    void *context;

    struct cds_list_head to_notice;
    struct cds_list_head noticing;
    struct klass *_Atomic last_begun; /* of those, for the child of a fork */
    struct cds_list_head noticed;
    struct role noticer;
    uint64_t noticed_bytes; /* a running total */

    struct cds_list_head to_announce;
    struct cds_list_head announcing;
    struct cds_list_head answered;
    struct role announcer;
    mid_agent called_agent; /* whose unload callbacks are running */
    uint64_t called_since_ns;

    /* So that slow callbacks can be told from stalled ones. Each has one writer, its role. */
    _Atomic uint64_t notices_given, answers_given;

    bool paused;
    struct condition may_announce, ended;
};

void midp_callbacks_init(struct callbacks *callbacks, struct holds *holds, mid_registry *registry,
                         const mid_registry_options *options);
void midp_callbacks_destroy(struct callbacks *callbacks);

/* In the child of a fork. Takes back the batches whose threads are gone. */
void midp_callbacks_recover(struct callbacks *callbacks);

/* Both take all of a list that has had its grace period. */
void midp_queue_notices(struct callbacks *callbacks, struct cds_list_head *classes);
void midp_queue_announcements(struct callbacks *callbacks, struct cds_list_head *blocks);

/* Lets go of the noticed classes, and settles the answered blocks. Any thread may do this part. */
void midp_after_callbacks(struct callbacks *callbacks, struct budget *budget);

/* Each is true if it did anything, and does nothing while another thread is in it. */
bool midp_give_notices(struct callbacks *callbacks);
bool midp_announce(struct callbacks *callbacks);

/* Waits until no callback runs. None starts until the resume. */
void midp_callbacks_pause(struct callbacks *callbacks);
void midp_callbacks_resume(struct callbacks *callbacks);

static inline bool callbacks_left_work(struct callbacks *callbacks)
{
    return !cds_list_empty(&callbacks->noticed) || !cds_list_empty(&callbacks->answered);
}

static inline bool notices_are_due(struct callbacks *callbacks)
{
    return !cds_list_empty(&callbacks->to_notice);
}

static inline bool announcements_are_due(struct callbacks *callbacks)
{
    return !cds_list_empty(&callbacks->to_announce);
}

/* Needs no mutex. Whether this thread is inside an unload callback or a notice. */
static inline bool is_in_callback(const struct callbacks *callbacks)
{
    return role_is_mine(&callbacks->noticer) || role_is_mine(&callbacks->announcer);
}

#endif
