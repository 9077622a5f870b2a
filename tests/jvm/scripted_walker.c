/* Stands between the front door and the HotSpot layer, to give walks that a JVM gives by chance. */
#include <methodid/hotspot.h>

__typeof__(mid_hotspot_sample) __real_mid_hotspot_sample, __wrap_mid_hotspot_sample;
JNIEXPORT void Java_workloads_FrontDoor_actAsOldBinding(JNIEnv *jni, jclass door);
JNIEXPORT void Java_workloads_FrontDoor_scriptWalks(JNIEnv *jni, jclass door, jboolean leaf_is_stub,
                                                    jboolean leaf_is_inexact, jint own_frames);

static bool is_old;
static struct script {
    bool leaf_is_stub, leaf_is_inexact;
    size_t own_frames; /* any older frames are a carrier's; 0 for no carrier */
} script;

void Java_workloads_FrontDoor_actAsOldBinding(JNIEnv *jni, jclass door)
{
    (void)jni, (void)door;
    is_old = true;
}

void Java_workloads_FrontDoor_scriptWalks(JNIEnv *jni, jclass door, jboolean leaf_is_stub,
                                          jboolean leaf_is_inexact, jint own_frames)
{
    (void)jni, (void)door;
    script = (struct script){leaf_is_stub, leaf_is_inexact, (size_t)own_frames};
}

mid_status __wrap_mid_hotspot_sample(mid_hotspot *binding, const mid_section *section,
                                     const void *ucontext, mid_hotspot_stack *stack)
{
    if (is_old && stack->kinds)
        return MID_E_UNSUPPORTED;
    const mid_status status = __real_mid_hotspot_sample(binding, section, ucontext, stack);
    if (status != MID_OK || is_old)
        return status;
    if (script.leaf_is_stub)
        stack->kinds[0] = MID_FRAME_STUB;
    stack->is_leaf_inexact = script.leaf_is_inexact;
    if (script.own_frames && stack->count > script.own_frames)
        stack->carrier_count = stack->count - script.own_frames;
    return MID_OK;
}
