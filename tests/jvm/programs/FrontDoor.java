package workloads;

import java.util.function.Predicate;

/** The calls of methodid/jvm.h, through front_door.c. */
final class FrontDoor {
    static final long NO_LINES = 1, NO_SIGNALS = 2, RETAIN = 4, ONLY_HOTSPOT = 8, ONLY_JVMTI = 16, KINDS = 32;
    static final long NO_STACK = 1, KEEP = 2, PEEK_NEW = 1;
    static final int IN_NATIVE_METHOD = 0, IN_HANDLER = 1, ON_OTHER_THREAD = 2;
    static final int SAMPLES = 0, LOST_SAMPLES = 1, WAITING_WEIGHT = 2, REGISTRY = 3;
    static final int USES_HOTSPOT = 4, UNLOADED_METHODS = 5, FREED_METHODS = 6, AGENTS = 7;

    private FrontDoor() {}

    static native long launched();
    static native long open(long flags, int maxDepth, long byteLimit, boolean hasOwnRegistry);
    static native String reason();
    static native long record(long jvm, int place, String label, long weight, long flags);
    static native int drop(long jvm, long kept);
    static native int flush(long jvm, Predicate<String> visitor);
    static native int peek(long jvm, long flags, Predicate<String> visitor);
    static native int close(long jvm, int timeoutMs);
    static native String nameOfStatus(int status);
    static native long statistic(long jvm, int which);

    /** Signals this thread without end. Each signal is a sample of weight 1 for both doors. */
    static native void startStorm(long first, long second);
    static native long stormSignals();
    static native void endStorm();
    static native long stormAcceptedBy(int which);

    static native int stackUsedBySample(long jvm);
    static native void checkBadOpens();
    static native void checkBadSamples(long jvm);

    /** These two are in scripted_walker.c. */
    static native void actAsOldBinding();
    static native void scriptWalks(boolean leafIsStub, boolean leafIsInexact, int ownFrames);
}
