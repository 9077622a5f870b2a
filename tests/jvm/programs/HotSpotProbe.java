package workloads;

/** The calls of libmethodid-hotspot, from hotspot_*.c. */
final class HotSpotProbe {
    static final int LINES = 1, HANDLE_FAULTS = 4, NO_SIGNALS = 8, NULL_OPTIONS = -1;
    static final int OK = 0, DETACHED = 7, TIMEOUT = 10, UNSUPPORTED = 14, RUNTIME = 16;
    static final int LIVE = 1, UNLOADED = 2;
    static final int WHOLE = 0, CUT_AT_CAPACITY = 1, NOT_JAVA_THREAD = 3, NO_JAVA_FRAME = 4;
    static final int REGISTERED_LOADERS = 0, UNLOADED_LOADERS = 1, REGISTERED_HIDDEN_CLASSES = 2,
            UNLOADED_HIDDEN_CLASSES = 3, FAILURES = 4, FRAMES_WITHOUT_LOADER = 5,
            FRAMES_WITHOUT_ID = 6;
    static final int BEFORE_SET_TAG = 0, AFTER_GET_TAG = 1, BEFORE_SCAN = 2;

    private HotSpotProbe() {}

    /** The status, a space and the reason. */
    static native String connect(long flags);
    static native int disconnect(int timeoutMs);
    static native int disconnectInSection();
    static native boolean jvmtiBindingWorks();

    /** The live classes and loaders in the registry. */
    static native long liveCount();
    static native long counter(int index);
    static native long captureMisses();
    static native Object trustedLookup(Class<?> lookupClass);

    /** Empty if each bad call gets the right status; otherwise the first that does not. */
    static native String firstAcceptedBadCall();

    /** `theirs` gets JVMTI's frames; `results` the status, the outcome and both counts. */
    static native void sample(long[] ids, int[] locations, long[] theirs, int[] results);
    static native int outcomeOnNativeThread(boolean attached);
    static native int stackBytesOfSample();
    static native void sampleBySignals(boolean on);
    static native long namedSignals();

    static native int capture(long[] words, int count, int stride);

    static native long idOf(long word);
    static native long idOfWithFaultsBlocked(long word);
    static native int lineAt(long id, int location);
    static native long unreadablePage();
    static native long pageOfEmptyFile();

    /** Of its own address, for 0. */
    static native long pageFullOf(long word);
    static native void installFaultHandler();
    static native long handledFaults();

    /** The class, name, signature, modifiers, source file, loader and lines, with spaces. */
    static native String describe(long id);
    static native String describeByJvmti(long jmethodId);
    static native int stateOf(long id);
    static native long loaderOf(long id);
    static native long loaderOfObject(Object loader);
    static native long handleOf(long id);
    static native Class<?>[] loadedClasses();
    static native long[] methodsOf(Class<?> type);

    /** Up to JDK 25 a jmethodID points at its Method. */
    static native long methodBehind(long jmethodId);

    static native void stageNothing();
    static native void stageFutureVersion();
    static native void refuse(String jvmtiFunction);

    /** When the binding next gets to that point on this thread. */
    static native void runOnce(int point, Runnable hook);
    static native void delayObjectFree();
    static native void deliverObjectFree();
}
