package workloads;

import static workloads.BindingChecks.expect;
import static workloads.BindingChecks.generate;
import static workloads.BindingChecks.lineOf;
import static workloads.BindingChecks.ok;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;

/** Which classes have lines. BindingChecks runs these with -javaagent. Class n has line n + 1. */
final class LineChecks {
    private LineChecks() {}

    /** An old frame of it may still be running, with other lines. */
    static void redefinedBeforeConnecting() throws Exception {
        Runnable changed = generate(new Loader(), 1), unchanged = generate(new Loader(), 2);
        redefine(changed, 1);
        expect(ok, Probe.connect(Probe.LINES));
        expect("0", lineOf(changed));
        expect("3", lineOf(unchanged));
        expect(1L, Probe.classesWithoutLines());
        redefine(changed, 1);
        redefine(unchanged, 2);
        expect("0", lineOf(unchanged));
        expect(2L, Probe.classesWithoutLines());
    }

    /** The first class is past its hook when the binding connects, and changes afterwards. */
    static void connectedDuringRetransformation() throws Exception {
        Runnable first = generate(new Loader(), 1), second = generate(new Loader(), 2);
        String[] status = {null};
        whenTransforming(second, () -> status[0] = Probe.connect(Probe.LINES));
        Redefinition.instrumentation.retransformClasses(first.getClass(), second.getClass());
        expect(ok, status[0]);
        expect("0", lineOf(first));
        expect("4", lineOf(generate(new Loader(), 3)));
        expect(true, Probe.classesWithoutLines() >= 2);
    }

    /** Another thread's change goes on only once the binding has looked at that thread. */
    static void connectedBesideRetransformation() throws Exception {
        Runnable first = generate(new Loader(), 1), second = generate(new Loader(), 2);
        Runnable unchanged = generate(new Loader(), 3);
        Semaphore transforming = new Semaphore(0);
        whenTransforming(second, () -> descend(2500, () -> {
            transforming.release();
            Probe.awaitSuspension();
        }));
        start(() -> {
            Redefinition.instrumentation.retransformClasses(first.getClass(), second.getClass());
            Probe.resume();
            return null;
        });
        transforming.acquire();
        Probe.suspendInNextStackWalk();
        expect(ok, Probe.connect(Probe.LINES));
        expect("0", lineOf(first));
        expect("4", lineOf(unchanged));
        expect(2L, Probe.classesWithoutLines());
    }

    static void connectedDuringNativeRetransformation() throws Exception {
        Runnable first = generate(new Loader(), 1), second = generate(new Loader(), 2);
        whenTransforming(second, () -> Probe.connect(Probe.LINES | Probe.LAZY));
        Probe.retransformNatively(first.getClass(), second.getClass());
        expect("0", capturedLineOf(first));
        expect(1L, Probe.classesWithoutLines());
    }

    static void deepStack() throws Exception {
        Runnable before = generate(new Loader(), 1);
        Semaphore arrived = new Semaphore(0), never = new Semaphore(0);
        for (int depth : new int[] {1100, 2500}) {
            start(() -> {
                descend(depth, () -> {
                    arrived.release();
                    never.acquireUninterruptibly();
                });
                return null;
            });
            arrived.acquire();
        }
        expect(ok, Probe.connect(Probe.LINES));
        expect("2", lineOf(before));
        expect("3", lineOf(generate(new Loader(), 2)));
        expect(0L, Probe.classesWithoutLines());
    }

    static void longPause() throws Exception {
        expect(ok, Probe.connect(Probe.LINES));
        Queue<Runnable> loaded = new ConcurrentLinkedQueue<>();
        AtomicBoolean paused = new AtomicBoolean();
        List<FutureTask<?>> threads = new ArrayList<>();
        loaded.add(generate(new Loader(), 1));
        for (int i = 0; i < 8; i++) {
            threads.add(start(() -> {
                do {
                    loaded.add(generate(new Loader(), 1));
                    Thread.sleep(2);
                } while (!paused.get());
                return null;
            }));
        }
        Probe.collectSlowlyInNextSetTag();
        loaded.add(generate(new Loader(), 1));
        paused.set(true);
        for (FutureTask<?> thread : threads) thread.get();
        expect("3", lineOf(generate(new Loader(), 2)));
        for (Runnable instance : loaded) expect("2", lineOf(instance));
        expect(0L, Probe.classesWithoutLines());
    }

    /** HotSpot counts one change for each of the first two, so they cannot be told apart. */
    static void objectChangedBeforeConnecting() throws Exception {
        Runnable older = generate(new Loader(), 1);
        Redefinition.instrumentation.retransformClasses(Object.class);
        Runnable changed = generate(new Loader(), 2), younger = generate(new Loader(), 3);
        redefine(changed, 2);
        expect(ok, Probe.connect(Probe.LINES | Probe.LAZY));
        expect("4", capturedLineOf(younger));
        final long counted = Probe.classesWithoutLines();
        expect("0", capturedLineOf(changed));
        expect("0", capturedLineOf(older));
        expect(counted + 2, Probe.classesWithoutLines());
        expect("5", capturedLineOf(generate(new Loader(), 4)));
    }

    static void objectChangedAfterConnecting() throws Exception {
        Runnable instance = generate(new Loader(), 1);
        expect(ok, Probe.connect(Probe.LINES | Probe.LAZY));
        Redefinition.instrumentation.retransformClasses(Object.class);
        expect("2", capturedLineOf(instance));
        expect(0L, Probe.classesWithoutLines());
    }

    static void noMemory() throws Exception {
        Runnable changed = generate(new Loader(), 1);
        expect(ok, Probe.connect(Probe.LINES | Probe.LAZY));
        Redefinition.instrumentation.retransformClasses(Object.class); // hides the next one's count
        Probe.failNextSetTag();
        redefine(changed, 1);
        expect("0", capturedLineOf(changed));
        expect("3", capturedLineOf(generate(new Loader(), 2)));
        expect(1L, Probe.classesWithoutLines());

        Probe.failNextLineTable();
        capturedLineOf(generate(new Loader(), 3));
        expect(2L, Probe.classesWithoutLines());
    }

    private static String capturedLineOf(Runnable instance) throws Exception {
        Answer.beforeWork = Probe::captureStack;
        instance.run();
        return lineOf(instance);
    }

    private static void redefine(Runnable instance, int number) throws Exception {
        Redefinition.instrumentation.redefineClasses(
                new ClassDefinition(instance.getClass(), ClassFile.numbered(number).bytes()));
    }

    private static void whenTransforming(Runnable instance, Runnable action) {
        Redefinition.instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> changed,
                    ProtectionDomain domain, byte[] bytes) {
                if (changed == instance.getClass()) action.run();
                return null;
            }
        }, true);
    }

    private static void descend(int frames, Runnable atTheEnd) {
        if (frames == 0) atTheEnd.run();
        else descend(frames - 1, atTheEnd);
    }

    private static FutureTask<?> start(Callable<?> work) {
        FutureTask<?> task = new FutureTask<>(work);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }
}
