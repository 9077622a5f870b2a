package workloads;

/**
 * Makes a stack carry its own answer. Frames of this class, which is never unloaded, spell a number
 * in binary, and the line printed for that number says which method runs under them:
 *
 * <pre>begin; one; zero; one; call; Generated5.run; Generated5.method5; end; burn</pre>
 *
 * The JVM is told not to inline this class, so that these frames are exact.
 */
public final class Answer {
    private static final boolean ALLOCATES = Boolean.getBoolean("allocate");

    /** The work that each answer does. 500,000 take about a millisecond. */
    static volatile int steps = 500_000;

    /** If set, runs under the generated method, before the work. */
    static volatile Runnable beforeWork;

    public static volatile Object garbage;
    public static volatile long result;

    private Answer() {}

    /** Runs the instance, whose run() calls the method that its class file names. */
    static void check(int number, ClassFile file, Runnable instance) {
        System.out.println(
                "answer " + number + " " + file.name + " " + file.method + " " + file.line);
        begin(number, instance);
    }

    // The lowest bit comes first.
    private static void begin(int bits, Runnable task) {
        if ((bits & 1) == 0) zero(bits >>> 1, task);
        else one(bits >>> 1, task);
    }

    private static void zero(int bits, Runnable task) {
        if (bits == 0) call(task);
        else if ((bits & 1) == 0) zero(bits >>> 1, task);
        else one(bits >>> 1, task);
    }

    private static void one(int bits, Runnable task) {
        if (bits == 0) call(task);
        else if ((bits & 1) == 0) zero(bits >>> 1, task);
        else one(bits >>> 1, task);
    }

    private static void call(Runnable task) {
        task.run();
    }

    public static void end() {
        Runnable hook = beforeWork;
        if (hook != null) hook.run();
        burn(steps);
    }

    private static void burn(int count) {
        long state = count;
        for (int i = 0; i < count; i++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
            if (ALLOCATES && i % 2048 == 0) garbage = new byte[1024];
        }
        result = state;
    }
}
