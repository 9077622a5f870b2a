package workloads;

import java.lang.instrument.ClassDefinition;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Hazards MILLISECONDS: all that is hard on a stack walker, at once. Needs -javaagent. */
public final class Hazards {
    private static final int LEAST_ROUNDS = 3;
    private static final MutableCallSite SITE = new MutableCallSite(constant(0));
    private static final MethodHandle SITE_VALUE = SITE.dynamicInvoker();

    private interface Hazard {
        void round(int number) throws Throwable;
    }

    private Hazards() {}

    public static void main(String[] arguments) throws InterruptedException {
        long deadline = System.nanoTime() + 1_000_000 * Long.parseLong(arguments[0]);
        Answer.steps = 20_000;
        Hazard[] hazards = {Hazards::deoptimize, Hazards::overflow, Hazards::throwAndCatch,
            Hazards::crossJni, Hazards::redefine, Hazards::unload, Hazards::churnThreads};
        List<Thread> threads = new ArrayList<>();
        for (Hazard hazard : hazards) {
            threads.add(new Thread(null, () -> repeat(hazard, deadline), "hazard", 256 << 10));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
    }

    private static void repeat(Hazard hazard, long deadline) {
        try {
            for (int n = 0; n < LEAST_ROUNDS || System.nanoTime() < deadline; n++) hazard.round(n);
        } catch (Throwable unexpected) {
            unexpected.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    private static MethodHandle constant(int value) {
        return MethodHandles.constant(int.class, value).asType(MethodType.methodType(int.class));
    }

    /** Compiled code depends on the call site's target, which changes under its frames. */
    private static void deoptimize(int number) throws Throwable {
        for (int i = 0; i < 20_000; i++) Answer.result += useSite(4, i == 19_999 ? number : -1);
    }

    private static int useSite(int depth, int newValue) throws Throwable {
        if (depth > 0) return useSite(depth - 1, newValue) + (int) SITE_VALUE.invokeExact();
        if (newValue >= 0) SITE.setTarget(constant(newValue));
        return 0;
    }

    private static void overflow(int number) {
        try {
            descend(number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19);
        } catch (StackOverflowError expected) {
            Answer.garbage = expected;
        }
    }

    /** Large frames: a sample of many small ones would take longer than the interval. */
    private static long descend(long a, long b, long c, long d, long e, long f, long g, long h,
            long i, long j, long k, long l, long m, long n, long o, long p, long q, long r, long s,
            long t) {
        return descend(b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, a) + a * b + c * d
                + e * f + g * h + i * j + k * l + m * n + o * p + q * r + s * t;
    }

    /** The first two are faults, which reach the JVM through the agent's handler. */
    private static void throwAndCatch(int number) {
        for (int i = 0; i < 100; i++) {
            try {
                Answer.result += fail(5, i % 3, i % 3 == 0 ? null : "");
            } catch (NullPointerException | ArithmeticException | IllegalStateException expected) {
                Answer.garbage = expected;
            }
        }
    }

    private static synchronized int fail(int depth, int kind, String text) {
        if (depth > 0) return fail(depth - 1, kind, text) + 1;
        if (kind < 2) return 1 / text.length();
        throw new IllegalStateException();
    }

    /** Down into C, and up again from the JVM into a loader. */
    private static void crossJni(int number) {
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[4096]);
        deflater.finish();
        deflater.deflate(new byte[256]);
        deflater.end();
        try {
            Class.forName("Missing", false, new Loader());
        } catch (ClassNotFoundException expected) {
            Answer.garbage = expected;
        }
    }

    private static void redefine(int number) throws Exception {
        ClassFile file = ClassFile.numbered(number);
        Runnable instance = new Loader().instantiate(file);
        for (int version = 0; version < 4; version++) {
            for (int i = 0; i < 50; i++) instance.run();
            file.line++;
            file.padding = version & 1;
            Redefinition.instrumentation.redefineClasses(
                    new ClassDefinition(instance.getClass(), file.bytes()));
        }
    }

    private static void unload(int number) {
        for (int i = 0; i < 50; i++) new Loader().instantiate(ClassFile.numbered(i)).run();
        if (number % 4 == 0) System.gc();
    }

    private static void churnThreads(int number) throws InterruptedException {
        Thread thread = new Thread(Answer::end);
        thread.start();
        thread.join();
    }
}
