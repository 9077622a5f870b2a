package workloads;

import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;

/** An application that needs signals, timers or memory of its own. Usage: Neighbour METHOD */
public final class Neighbour {
    private static volatile boolean isOver;

    private static native int signalsCounted();

    private static native boolean profileWithSigprof();

    private static native boolean takeTheAgentsSignal();

    private static native boolean lockMemory();

    private static native boolean runNativeThread();

    public static void main(String[] arguments) throws Exception {
        Neighbour.class.getDeclaredMethod(arguments[0]).invoke(null);
    }

    private static void require(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    static void secondProfiler() {
        require(profileWithSigprof());
        Splits.compute(1000);
        Splits.fact("signals", signalsCounted());
    }

    static void takeSignal() throws InterruptedException {
        require(takeTheAgentsSignal());
        Thread.sleep(2000); // for the agent's next round
        int signals = signalsCounted();
        Splits.compute(300);
        Splits.fact("later_signals", signalsCounted() - signals);
    }

    static void nativeThreads() {
        for (int i = 0; i < 12; i++) require(runNativeThread());
    }

    /** The JDK wakes the reader with a real-time signal, which needs a place in the queue. */
    static void closeChannel() throws Exception {
        CountDownLatch go = new CountDownLatch(1), busy = new CountDownLatch(600);
        for (int i = 0; i < 600; i++) {
            new Thread(new FutureTask<>(() -> {
                go.await();
                Splits.compute(2);
                busy.countDown();
                while (!isOver) Thread.sleep(100);
                return null;
            })).start();
        }
        go.countDown();
        busy.await();
        Pipe.SourceChannel source = Pipe.open().source();
        FutureTask<Boolean> reader = new FutureTask<>(() -> {
            try {
                source.read(ByteBuffer.allocate(1));
                return false;
            } catch (AsynchronousCloseException expected) {
                return true;
            }
        });
        new Thread(reader).start();
        Thread.sleep(300);
        try {
            source.close();
            require(reader.get());
        } finally {
            isOver = true;
        }
    }

    static void lockedMemory() throws Exception {
        Splits.fact("is_locked", lockMemory() ? 1 : 0);
        memory();
    }

    static void memory() throws Exception {
        Splits.compute(100);
        for (String line : Files.readAllLines(Paths.get("/proc/self/status"))) {
            String[] words = line.split(":?\\s+");
            if (line.startsWith("Vm")) Splits.fact(words[0], Long.parseLong(words[1]) * 1024);
        }
    }
}
