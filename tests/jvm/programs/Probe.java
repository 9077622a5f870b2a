package workloads;

import java.lang.reflect.Method;

/** The binding's calls, from probe.c. A status is its text. */
final class Probe {
    static final int LINES = 1, LAZY = 2, NO_SYMBOLS = 4;
    static final long INVALID = 4;

    private Probe() {}

    static native void createRegistry();
    static native void destroyRegistry();
    static native String connect(long flags);
    static native String disconnect(int timeoutMs);

    /** 0 if the method is not registered. */
    static native long idOf(Method method);

    /** The state, class, name, signature, modifiers, source file, loader and line, with spaces. */
    static native String describe(long id);
    static native long loaderOf(long id);

    /** Or the number of a status. */
    static native long loaderOfObject(Object loader);

    /** The live classes and loaders in the registry. */
    static native long liveCount();
    static native long captureMisses();
    static native long failures();
    static native long classesWithoutLines();

    /** The ID of its caller, or 0 if the capture is refused. */
    static native long captureCaller();
    static native void captureStack();

    /** These use a jvmtiEnv of the host's own. */
    static native void setHostTag(Object object, long tag);
    static native long hostTag(Object object);
    static native long lastFreedHostTag();

    /** The binding's next SetTag stops, as under a debugger, until resume(). */
    static native void suspendInNextSetTag();
    static native void awaitSuspension();
    static native void resume();
    static native void failNextSetTag();
    static native void suspendInNextStackWalk();
    static native void failNextLineTable();

    /** The binding's next SetTag is held up by a GC pause of over a second. */
    static native void collectSlowlyInNextSetTag();

    /** As a native agent does, with no frame of java.lang.instrument on the stack. */
    static native void retransformNatively(Class<?> first, Class<?> second);

    /** Empty if each bad call gets the right status; otherwise the first that does not. */
    static native String firstAcceptedBadCall();
}
