package workloads;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/** BindingChecks LIBRARY CHECK: runs one method of this class, which throws if it fails. */
public final class BindingChecks {
    private static String ok;

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.load(arguments[0]);
        Probe.createRegistry();
        ok = Probe.disconnect(0);
        BindingChecks.class.getDeclaredMethod(arguments[1]).invoke(null);
        System.out.println("passed");
    }

    static void symbols() throws Exception {
        Runnable before = generate(new Loader(), 1);
        expect(ok, Probe.connect(Probe.LINES));
        Loader shared = new Loader();
        Runnable first = generate(shared, 2), second = generate(shared, 3);
        expect("live workloads/Generated1 run ()V 1  workloads/Loader 2",
                Probe.describe(idOf(before)));
        expect("live workloads/Generated2 run ()V 1  workloads/Loader 3",
                Probe.describe(idOf(first)));
        expect("live java/lang/System nanoTime ()J 265 System.java bootstrap 0",
                Probe.describe(Probe.idOf(System.class.getMethod("nanoTime"))));
        expect(Probe.loaderOf(idOf(first)), Probe.loaderOf(idOf(second)));
        expect(false, Probe.loaderOf(idOf(first)) == Probe.loaderOf(idOf(before)));
    }

    /** An old frame of it may still be running, with other lines. */
    static void redefinedBeforeConnecting() throws Exception {
        Runnable changed = generate(new Loader(), 1), unchanged = generate(new Loader(), 2);
        Redefinition.instrumentation.redefineClasses(
                new ClassDefinition(changed.getClass(), ClassFile.numbered(1).bytes()));
        expect(ok, Probe.connect(Probe.LINES));
        expect("0", lineOf(changed));
        expect("3", lineOf(unchanged));
    }

    /** The first class is past its hook when the binding connects, and changes afterwards. */
    static void connectedDuringRetransformation() throws Exception {
        Runnable first = generate(new Loader(), 1), second = generate(new Loader(), 2);
        String[] status = {null};
        Redefinition.instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> changed,
                    ProtectionDomain domain, byte[] bytes) {
                if (changed == second.getClass()) status[0] = Probe.connect(Probe.LINES);
                return null;
            }
        }, true);
        Redefinition.instrumentation.retransformClasses(first.getClass(), second.getClass());
        expect(ok, status[0]);
        expect("0", lineOf(first));
    }

    private static String lineOf(Runnable instance) throws Exception {
        return Probe.describe(idOf(instance)).replaceFirst("^live .* ", "");
    }

    static void noSymbols() throws Exception {
        expect(ok, Probe.connect(Probe.NO_SYMBOLS));
        Runnable instance = generate(new Loader(), 1);
        expect("live    0   0", Probe.describe(idOf(instance)));
        Answer.garbage = instance;
    }

    static void unloadBesideHostTags() throws Exception {
        Runnable instance = generate(new Loader(), 1);
        Probe.setHostTag(instance.getClass(), 7);
        expect(ok, Probe.connect(0));
        expect(7L, Probe.hostTag(instance.getClass()));
        expect(0L, Probe.hostTag(String.class));
        long id = idOf(instance);
        instance = null;
        collectUntil(() -> Probe.describe(id).startsWith("unloaded")
                && Probe.lastFreedHostTag() == 7);
        expect("unloaded workloads/Generated1 run ()V 1  workloads/Loader 0", Probe.describe(id));

        Probe.setHostTag(String.class, 8);
        expect(ok, Probe.disconnect(60_000));
        expect(8L, Probe.hostTag(String.class));
    }

    static void lazy() throws Exception {
        expect(ok, Probe.connect(Probe.LAZY));
        expect(0L, idOf(generate(new Loader(), 1)));
        long id = Probe.captureCaller();
        expectStart("live workloads/BindingChecks lazy ()V 8 BindingChecks.java", id);
        expect(id, Probe.captureCaller());
        expect(0L, Probe.idOf(BindingChecks.class.getDeclaredMethod("symbols")));
        expect(ok, Probe.disconnect(60_000));
        expectStart("unloaded", id);
        expect(0L, Probe.captureCaller());
    }

    /** The scan races with ClassPrepare, and disconnecting with both that and ObjectFree. */
    static void reconnect() throws Exception {
        for (int round = 0; round < 30; round++) {
            List<Runnable> kept = new ArrayList<>();
            whileLoading(kept, () -> expect(ok, Probe.connect(0)));
            for (Runnable instance : kept) expectStart("live", idOf(instance));
            whileLoading(new ArrayList<>(), () -> {
                kept.clear();
                System.gc();
                expect(ok, Probe.disconnect(60_000));
                collectUntil(() -> Probe.liveCount() == 0);
                expect(0L, Probe.failures());
                Probe.destroyRegistry();
            });
            Probe.createRegistry();
        }
    }

    static void suspendedThread() throws Exception {
        expect(ok, Probe.connect(Probe.LINES));
        generate(new Loader(), 0); // so that the thread below has none of the JDK's classes to load
        Thread suspended = new Thread(() -> {
            Probe.suspendInNextSetTag();
            generate(new Loader(), 1);
        });
        suspended.start();
        Probe.awaitSuspension();
        Runnable instance = generate(new Loader(), 2);
        expectStart("live workloads/Generated2", idOf(instance));
        expect("3", lineOf(instance));
        expect(false, Probe.disconnect(20).equals(ok));
        Probe.resume();
        suspended.join();
        expect(ok, Probe.disconnect(60_000));
        collectUntil(() -> Probe.liveCount() == 0);
    }

    static void failedTag() throws Exception {
        expect(ok, Probe.connect(0));
        generate(new Loader(), 0);
        Probe.failNextSetTag();
        Runnable untagged = generate(new Loader(), 1);
        expect(0L, idOf(untagged));
        expect(1L, Probe.failures());
        expect(ok, Probe.disconnect(60_000));
        collectUntil(() -> Probe.liveCount() == 0);
    }

    static void badCalls() {
        expect("", Probe.firstAcceptedBadCall());
    }

    private static void whileLoading(List<Runnable> loaded, Runnable action) throws Exception {
        AtomicBoolean done = new AtomicBoolean();
        Thread thread = new Thread(() -> {
            for (int n = 0; n < 2000 && !done.get(); n++) loaded.add(generate(new Loader(), n));
        });
        thread.start();
        action.run();
        done.set(true);
        thread.join();
    }

    private static Runnable generate(Loader loader, int number) {
        return loader.instantiate(ClassFile.numbered(number));
    }

    private static long idOf(Runnable instance) throws Exception {
        return Probe.idOf(instance.getClass().getMethod("run"));
    }

    /** The harness kills a JVM that waits here for ever. */
    private static void collectUntil(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) System.gc();
    }

    private static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) throw new AssertionError(actual + ", not " + expected);
    }

    private static void expectStart(String start, long id) {
        String description = Probe.describe(id);
        if (!description.startsWith(start)) throw new AssertionError(description);
    }
}
