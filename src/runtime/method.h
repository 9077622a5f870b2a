/* One method: the binding between its ID and its handle. */
#ifndef MIDP_METHOD_H
#define MIDP_METHOD_H

#include "runtime/block.h"

/* The ID that has this handle, even if its class waits to be swept; or 0. */
mid_id midp_method_bound_to(const struct runtime *runtime, mid_handle handle);

/* Retires the IDs that have a handle which another method is about to take. */
void midp_method_replace(struct runtime *runtime, mid_handle handle);

/* Puts the pair in the index, which has been prepared, and retires the handle's earlier ID. */
void midp_method_bind(struct runtime *runtime, mid_handle handle, mid_id id);

/* Takes the handle from a method that has one. A block's last method clears the block. */
void midp_method_unbind(struct runtime *runtime, struct block *block, uint32_t offset);

/* As midp_method_unbind(), for a method that is not in the index. */
void midp_method_drop(struct runtime *runtime, struct block *block, uint32_t offset);

/* mid_method_rebind() and mid_method_retire(). */
mid_status midp_method_rebind(struct runtime *runtime, mid_id id, mid_handle handle);
mid_status midp_method_retire(struct runtime *runtime, mid_id id);

#endif
