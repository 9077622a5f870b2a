package workloads;

import java.io.FileInputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Programs whose true split of CPU time or bytes is known. Each prints what it has measured in the
 * methods that it names. Usage: Splits METHOD
 */
public final class Splits {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    public static void main(String[] arguments) throws Exception {
        Splits.class.getDeclaredMethod(arguments[0]).invoke(null);
    }

    public static void premain(String options) {
        compute(1000);
    }

    static void fact(String name, long value) {
        System.out.println("fact " + name + " " + value);
    }

    /** Gives the CPU time that it took. */
    static long compute(double milliseconds) {
        long start = THREADS.getCurrentThreadCpuTime(), used, state = start;
        do {
            for (int i = 0; i < 20_000; i++) state = state * 6364136223846793005L + (state >>> 29);
            Answer.result = state;
            used = THREADS.getCurrentThreadCpuTime() - start;
        } while (used < milliseconds * 1e6);
        return used;
    }

    static void plain() {
        fact("compute", compute(1000));
    }

    static void longSystemCalls() throws Exception {
        ByteBuffer buffer = ByteBuffer.allocateDirect(400_000_000);
        long reading = 0, computing = 0;
        try (FileChannel zeros = new FileInputStream("/dev/zero").getChannel()) {
            while (reading < 600e6) {
                long used = readAll(zeros, buffer);
                reading += used;
                computing += compute(used / 1e6);
            }
        }
        fact("readAll", reading);
        fact("compute", computing);
    }

    private static long readAll(FileChannel zeros, ByteBuffer buffer) throws Exception {
        long start = THREADS.getCurrentThreadCpuTime();
        ((java.nio.Buffer) buffer).clear();
        if (zeros.read(buffer) != buffer.capacity()) throw new AssertionError("a short read");
        return THREADS.getCurrentThreadCpuTime() - start;
    }

    static void shortThreads() throws Exception {
        AtomicLong brief = new AtomicLong();
        long steady = 0;
        for (int round = 0; round < 25; round++) {
            for (int i = 0; i < 20; i++) {
                /* On a loaded machine a thread starts just after a tick, and only a longer one meets the next. */
                int milliseconds = i % 4 == 3 ? 5 : 1;
                Thread thread = new Thread(() -> brief.addAndGet(inShortThread(milliseconds)));
                thread.start();
                thread.join();
            }
            steady += inMain();
        }
        fact("inShortThread", brief.get());
        fact("inMain", steady);
    }

    private static long inShortThread(int milliseconds) {
        return compute(milliseconds);
    }

    private static long inMain() {
        return compute(40);
    }

    static void collectOften() {
        Object[] kept = new Object[1_000_000];
        for (int i = 0; i < kept.length; i++) kept[i] = new int[2];
        for (int i = 0; i < 15; i++) System.gc();
        Answer.garbage = kept;
        compute(300);
        fact("java", THREADS.getCurrentThreadCpuTime());
    }

    static void rename() throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        pool.submit(Splits::beforeRenaming).get();
        pool.submit(() -> {
            Thread.currentThread().setName("a worker with a new and long name");
            afterRenaming();
        }).get();
        pool.shutdown();
    }

    private static void beforeRenaming() {
        compute(150);
    }

    private static void afterRenaming() {
        compute(150);
    }

    /** As many bytes of each size. */
    static void interleavedArrays() {
        for (int round = 0; round < 20_000; round++) {
            smallArrays();
            largeArray();
        }
        fact("smallArrays", 20_000 * 100_000L);
        fact("largeArray", 20_000 * 100_000L);
    }

    private static void smallArrays() {
        for (int i = 0; i < 100; i++) Answer.garbage = new byte[1000 - 16];
    }

    private static void largeArray() {
        Answer.garbage = new byte[100_000 - 16];
    }

    /** A deflater spends nearly all its time in a JNI critical region. */
    static void garbageBesideDeflater() throws InterruptedException {
        byte[] input = new byte[1 << 18], output = new byte[1 << 19];
        new java.util.Random(1).nextBytes(input);
        Thread compressor = new Thread(() -> {
            for (java.util.zip.Deflater deflater = new java.util.zip.Deflater(); ; deflater.reset()) {
                deflater.setInput(input);
                deflater.finish();
                deflater.deflate(output);
            }
        });
        compressor.setDaemon(true);
        compressor.start();
        for (int i = 0; i < 100; i++) largeArray();
        Thread.sleep(100);
    }

    static void generatedClasses() throws Exception {
        Runnable work = () -> compute(2);
        Runnable proxy = (Runnable) java.lang.reflect.Proxy.newProxyInstance(
                Splits.class.getClassLoader(), new Class<?>[] {Runnable.class},
                (self, method, arguments) -> method.invoke(work));
        for (int i = 0; i < 100; i++) proxy.run();
    }
}
