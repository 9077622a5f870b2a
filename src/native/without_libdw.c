/* In the embedding build, in place of all that reads names. */
#include "native/names.h"

mid_status mid_native_symbolize(mid_native *native, mid_id id, mid_native_visitor *visit,
                                void *context)
{
    PASS_ON(native, mid_native_symbolize, native, id, visit, context);
    return native && visit ? MID_E_UNSUPPORTED : MID_E_ARGUMENT;
}

void midp_native_names_free(struct names **names)
{
    (void)names;
}
