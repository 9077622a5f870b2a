/* The mid_class_*() calls that add to or change a class. Each block has been planned. After
 * MID_E_PENDING nothing has changed but the index's size: pause, and call again. */
#ifndef MIDP_REGISTER_H
#define MIDP_REGISTER_H

#include "runtime/block.h"

mid_status midp_class_register(struct runtime *runtime, const mid_class_def *def,
                               struct block_draft *block, mid_id *ids, mid_class *value);

mid_status midp_class_add_methods(struct runtime *runtime, mid_class value,
                                  struct block_draft *block, mid_id *ids);

mid_status midp_class_add_absent_methods(struct runtime *runtime, mid_class value,
                                         struct block_draft *block, mid_id *ids);

mid_status midp_class_drop_lines(struct runtime *runtime, mid_class value);

#endif
