package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/** BindingChecks LIBRARY CLASS CHECK: runs one static method, which throws if it fails. */
public final class BindingChecks {
    static String ok;

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.load(arguments[0]);
        Probe.createRegistry();
        ok = Probe.disconnect(0);
        Class.forName("workloads." + arguments[1]).getDeclaredMethod(arguments[2]).invoke(null);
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
        expect(Probe.loaderOf(idOf(first)), Probe.loaderOfObject(shared));
        expect(Probe.loaderOf(Probe.idOf(System.class.getMethod("nanoTime"))),
                Probe.loaderOfObject(null));
        expect(Probe.INVALID, Probe.loaderOfObject(new Loader()));
        expect(Probe.INVALID, Probe.loaderOfObject(first.getClass()));
    }

    static String lineOf(Runnable instance) throws Exception {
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
        long misses = Probe.captureMisses(), id = Probe.captureCaller();
        expect(misses, Probe.captureMisses());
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
        Loader shared = new Loader();
        Thread suspended = new Thread(() -> {
            Probe.suspendInNextSetTag();
            generate(shared, 1);
        });
        suspended.start();
        Probe.awaitSuspension();
        Runnable instance = generate(new Loader(), 2), sibling = generate(shared, 3);
        expectStart("live workloads/Generated2", idOf(instance));
        expect("3", lineOf(instance));
        expect("4", lineOf(sibling));
        expect(false, Probe.disconnect(20).equals(ok));
        Probe.resume();
        suspended.join();
        expect(ok, Probe.disconnect(60_000));
        collectUntil(() -> Probe.liveCount() == 0);
    }

    /** The first thread is stopped just before it tags the loader. */
    static void racingForALoader() throws Exception {
        expect(ok, Probe.connect(0));
        generate(new Loader(), 0);
        Loader shared = new Loader();
        Runnable[] overtaken = {null};
        Thread suspended = new Thread(() -> {
            Probe.suspendInNextSetTag();
            overtaken[0] = generate(shared, 1);
        });
        suspended.start();
        Probe.awaitSuspension();
        Runnable overtaking = generate(shared, 2);
        Probe.resume();
        suspended.join();
        expect(Probe.loaderOf(idOf(overtaking)), Probe.loaderOf(idOf(overtaken[0])));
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

    static Runnable generate(Loader loader, int number) {
        return loader.instantiate(ClassFile.numbered(number));
    }

    static long idOf(Runnable instance) throws Exception {
        return Probe.idOf(instance.getClass().getMethod("run"));
    }

    /** The harness kills a JVM that waits here for ever. */
    private static void collectUntil(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) System.gc();
    }

    static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) throw new AssertionError(actual + ", not " + expected);
    }

    private static void expectStart(String start, long id) {
        String description = Probe.describe(id);
        if (!description.startsWith(start)) throw new AssertionError(description);
    }
}
