package census;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadFactory;

/** Census STEPS MILLISECONDS PATTERN: steps, then times, each workload whose name matches. */
public final class Census {
    /** A few hundred or thousand instructions. */
    interface Body {
        void run() throws Throwable;
    }

    /** Runs the whole measurement of a workload, with whatever that needs around it. */
    interface Setting {
        void surround(Body measurement) throws Throwable;
    }

    /** Enough to take a method through the interpreter, C1 and C2. */
    private static final int[] CALLS_BEFORE_STEPPING = {0, 2, 300, 3_000, 20_000};
    private static final int STEPPED_CALLS = 3;
    private static final long LONGEST_WARM_UP_NS = 500_000_000;

    static volatile long sink;
    static volatile Object kept;
    /** For a workload that does something rare only when that is seen. */
    static boolean isStepping;

    private static final List<Body> measurements = new ArrayList<>();
    private static long steps, milliseconds;
    private static String pattern;
    private static int stepped;

    private Census() {}

    private static native void startStepping(int workload, long mostSteps);

    private static native void stopStepping();

    private static native void startTimer(int workload);

    private static native void stopTimer();

    static native void callThroughJni(Runnable body);

    public static void main(String[] arguments) throws Throwable {
        steps = Long.parseLong(arguments[0]);
        milliseconds = Long.parseLong(arguments[1]);
        pattern = arguments[2];
        Linking.addAll();
        Calls.addAll();
        Services.addAll();
        Mismatches.addAll();
        Recompiling.addAll();
        Barriers.addAll();
        Arrays.addAll();
        Numbers.addAll();
        Ciphers.addAll();
        for (int i = 3; i < arguments.length; i++)
            Class.forName(arguments[i]).getDeclaredMethod("addAll").invoke(null);
        for (Body measurement : measurements) measurement.run();
    }

    static void add(String name, Body body) {
        add(name, Body::run, body);
    }

    static void add(String name, Setting setting, Body body) {
        if (!name.matches(pattern)) return;
        int number = measurements.size();
        System.out.println("workload " + number + " " + name);
        measurements.add(() -> setting.surround(() -> measure(number, body)));
    }

    /** Runs the measurement on a thread of that factory. */
    static Setting on(ThreadFactory factory) {
        return measurement -> {
            Throwable[] failure = {null};
            Thread thread = factory.newThread(() -> {
                try {
                    measurement.run();
                } catch (Throwable thrown) {
                    failure[0] = thrown;
                }
            });
            thread.start();
            thread.join();
            if (failure[0] != null) throw failure[0];
        };
    }

    /** While another thread runs `disturbance` again and again. */
    static Setting beside(Body disturbance) {
        return measurement -> {
            Thread other = new Thread(() -> {
                try {
                    while (!Thread.interrupted()) disturbance.run();
                } catch (InterruptedException ended) {
                    return;
                } catch (Throwable failure) {
                    throw new AssertionError(failure);
                }
            });
            other.start();
            measurement.run();
            other.interrupt();
            other.join();
        };
    }

    private static void measure(int number, Body body) throws Throwable {
        for (int calls : CALLS_BEFORE_STEPPING) {
            repeat(body, calls, LONGEST_WARM_UP_NS);
            step(number, body, calls == 0 ? 1 : STEPPED_CALLS);
        }
        if (milliseconds == 0) return;
        startTimer(number);
        repeat(body, Integer.MAX_VALUE, milliseconds * 1_000_000);
        stopTimer();
    }

    private static void repeat(Body body, int calls, long nanoseconds) throws Throwable {
        long end = System.nanoTime() + nanoseconds;
        for (int i = 0; i < calls && (i % 16 != 0 || System.nanoTime() < end); i++) body.run();
    }

    /** Just before what is worth seeing, or before a long stay in the JVM: allows so many times the steps. */
    static void stepOn(int times) {
        if (isStepping) startStepping(stepped, times * steps);
    }

    private static void step(int number, Body body, int calls) throws Throwable {
        stepped = number;
        isStepping = true;
        stepOn(1);
        for (int i = 0; i < calls; i++) body.run();
        stopStepping();
        isStepping = false;
    }
}
