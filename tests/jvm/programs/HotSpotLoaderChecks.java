package workloads;

import static workloads.BindingChecks.expect;
import static workloads.BindingChecks.generate;
import static workloads.HotSpotChecks.collectUntil;
import static workloads.HotSpotChecks.connectWith;
import static workloads.HotSpotChecks.expectNoLosses;
import static workloads.HotSpotChecks.hiddenBeside;
import static workloads.HotSpotProbe.*;
import static workloads.HotSpotSample.idIn;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/** For HotSpotChecks: loaders and hidden classes that come, race and go. */
final class HotSpotLoaderChecks {
    static void twins() {
        Runnable[] twins = {generate(new Loader(), 1), null};
        connectWith(LINES);
        twins[1] = generate(new Loader(), 1);
        long first = idIn(twins[0]), second = idIn(twins[1]);
        expect(describe(first), describe(second));
        expect(false, first == second || loaderOf(first) == loaderOf(second));
        expect(loaderOf(first), loaderOfObject(twins[0].getClass().getClassLoader()));
        expect(loaderOf(second), loaderOfObject(twins[1].getClass().getClassLoader()));
        expect(Probe.INVALID, loaderOfObject(new Loader()));
        expect(true, loaderOfObject(null) != Probe.INVALID && loaderOfObject(null) != loaderOf(first));
        twins[0] = null;
        collectUntil(() -> stateOf(first) == UNLOADED);
        expect(second, idIn(twins[1]));
        twins[1] = null;
        collectUntil(() -> stateOf(second) == UNLOADED);
        expect("workloads/Generated1 method1 ()V 8  workloads/Loader 0:2", describe(second));
        expect(true, counter(UNLOADED_LOADERS) >= 2);
    }

    static void hiddenClassUnloadsAlone() {
        connectWith(LINES);
        Runnable[] kept = {generate(new Loader(), 1), null, null};
        kept[1] = hiddenBeside(kept[0], 2);
        kept[2] = hiddenBeside(kept[0], 2);
        long host = idIn(kept[0]), sibling = idIn(kept[1]), dropped = idIn(kept[2]);
        kept[2] = null;
        collectUntil(() -> stateOf(dropped) == UNLOADED);
        expect(host, idIn(kept[0]));
        expect(sibling, idIn(kept[1]));
        expect(true, counter(UNLOADED_HIDDEN_CLASSES) >= 1);
        kept[0] = kept[1] = null;
        collectUntil(() -> stateOf(host) == UNLOADED && stateOf(sibling) == UNLOADED);
    }

    /** 100 methods in turn, and more until an address has been reused. */
    static void addressesReused() {
        connectWith(LINES);
        Set<Long> addresses = new HashSet<>(), loaders = new HashSet<>();
        for (int number = 0; number < 100 || addresses.size() == number; number++) {
            long id = idIn(generate(new Loader(), number));
            expect(true, loaders.add(loaderOf(id)));
            addresses.add(handleOf(id));
            collectUntil(() -> stateOf(id) == UNLOADED);
        }
        expectNoLosses();
    }

    /** Nothing but the loader tells these apart, and the JVM has yet to say that it has gone. */
    static void addressesReusedBeforeObjectFree() {
        connectWith(LINES);
        delayObjectFree();
        Runnable survivor = generate(new Loader(), 1); // keeps the names at their addresses
        List<Long> dead = new ArrayList<>();
        Set<Long> loaders = new HashSet<>();
        List<Runnable> twins = new ArrayList<>();
        for (int round = 0, replaced = 0; replaced == 0; round++) {
            expect(true, round < 20);
            for (int i = 0; i < twins.size(); i++) dead.add(idIn(twins.get(i)));
            unloadAll(twins);
            long before = countUnloaded(dead);
            for (int i = 0; i < 100; i++) twins.add(generate(new Loader(), 1));
            // None has been sampled, so only the reuse of a ClassLoaderData can have done this.
            replaced = (int) (countUnloaded(dead) - before);
            for (int i = 0; i < 100; i++) expect(true, loaders.add(loaderOf(idIn(twins.get(i)))));
        }
        twins.add(survivor);
        long[] ids = twins.stream().mapToLong(HotSpotSample::idIn).toArray();
        collectUntil(() -> {
            deliverObjectFree();
            return countUnloaded(dead) == dead.size();
        });
        for (int i = 0; i < ids.length; i++) expect(ids[i], idIn(twins.get(i)));
        expectNoLosses();
    }

    private static void unloadAll(List<Runnable> instances) {
        List<WeakReference<Class<?>>> types = new ArrayList<>();
        instances.forEach(instance -> types.add(new WeakReference<>(instance.getClass())));
        instances.clear();
        collectUntil(() -> types.stream().allMatch(type -> type.get() == null));
        System.gc(); // some collectors free a loader's memory only in the next cycle
    }

    private static long countUnloaded(List<Long> ids) {
        liveCount(); // takes the mutex, which retires the IDs whose addresses have been taken
        return ids.stream().filter(id -> stateOf(id) == UNLOADED).count();
    }

    static void reconnect() throws Exception {
        AtomicBoolean done = new AtomicBoolean();
        AtomicReference<Runnable> newest = new AtomicReference<>(generate(new Loader(), 0));
        connectWith(LINES);
        sampleBySignals(true);
        Thread loading = new Thread(() -> {
            while (!done.get()) newest.set(hiddenBeside(generate(new Loader(), 1), 2));
        });
        Thread sampling = new Thread(() -> {
            while (!done.get()) {
                HotSpotSample sample = HotSpotSample.under(newest.get());
                expect(sample.ids.length > 0 ? OK : DETACHED, sample.status);
            }
        });
        loading.start();
        sampling.start();
        for (int round = 0; round < 15 || namedSignals() == 0; round++) {
            System.gc();
            expect(0L, counter(FAILURES));
            expect(OK, disconnect(60_000));
            expect(0L, liveCount());
            connectWith(LINES);
            // The reserve can run out, but the loader must be known.
            for (long id : HotSpotSample.under(newest.get()).ids) {
                expect(true, id == 0 || loaderOf(id) != 0);
            }
        }
        done.set(true);
        loading.join();
        sampling.join();
        sampleBySignals(false);
    }

    static void racingForALoader() {
        race(AFTER_GET_TAG);
        race(BEFORE_SET_TAG);
    }

    /** While this thread is at that point with a loader's first class, another uses the loader. */
    private static void race(int point) {
        connectWith(LINES);
        warmUp();
        long loaders = counter(REGISTERED_LOADERS);
        Loader shared = new Loader();
        Runnable[] kept = {null};
        long[] ids = {0, 0};
        runOnce(point, onAnotherThread(() -> {
            Runnable overtaking = generate(shared, 2);
            ids[0] = idIn(overtaking);
            ids[1] = idIn(kept[0] = hiddenBeside(overtaking, 3));
        }));
        Runnable overtaken = generate(shared, 1);
        expect(loaderOf(ids[0]), loaderOf(idIn(overtaken)));
        expect(loaderOf(ids[0]), loaderOf(ids[1]));
        expect(ids[1], idIn(kept[0]));
        expect(loaders + 1, counter(REGISTERED_LOADERS));
        expectNoLosses();
        expect(OK, disconnect(60_000));
        expect(0L, liveCount());
    }

    static void runBeforeItsClassLoadEvent() {
        connectWith(LINES);
        warmUp();
        Loader loader = new Loader();
        long[] early = {0};
        runOnce(AFTER_GET_TAG, onAnotherThread(() -> {
            try {
                Class<?> type = Class.forName("workloads.Generated1", true, loader);
                early[0] = idIn(Loader.instantiate(type));
            } catch (ClassNotFoundException e) {
                throw new AssertionError(e);
            }
        }));
        Runnable instance = generate(loader, 1);
        expect(early[0], idIn(instance));
        expectNoLosses();
    }

    /** The event finds the loader unknown, and goes on only once the connect has returned. */
    static void hiddenClassAtTheEndOfTheScan() throws Exception {
        warmUp();
        Runnable host = generate(new Loader(), 1);
        Runnable[] hidden = {null};
        CompletableFuture<Void> stopped = new CompletableFuture<>();
        CompletableFuture<Void> connected = new CompletableFuture<>();
        Thread defining = new Thread(() -> {
            runOnce(AFTER_GET_TAG, () -> {
                stopped.complete(null);
                connected.join();
            });
            hidden[0] = hiddenBeside(host, 2);
        });
        runOnce(BEFORE_SCAN, () -> {
            defining.start();
            stopped.join();
        });
        connectWith(LINES);
        connected.complete(null);
        defining.join();
        expect(loaderOf(idIn(host)), loaderOf(idIn(hidden[0])));
        expectNoLosses();
    }

    static void failedTag() {
        connectWith(LINES);
        warmUp();
        refuse("SetTag");
        Runnable untagged = generate(new Loader(), 1);
        stageNothing();
        expect(true, counter(FAILURES) > 0);
        List<String> frames = new ArrayList<>();
        for (long id : HotSpotSample.under(untagged).ids) {
            if (loaderOf(id) == 0) frames.add(describe(id));
        }
        expect("[workloads/Generated1 method1 ()V 8   0:2, workloads/Generated1 run ()V 1   0:2]",
                frames.toString());
        expect(2L, counter(FRAMES_WITHOUT_LOADER));
        expect(OK, disconnect(60_000));
        expect(0L, liveCount());
    }

    /** So that the next class to load is the check's own. */
    private static void warmUp() {
        hiddenBeside(generate(new Loader(), 0), 0);
    }

    private static Runnable onAnotherThread(Runnable task) {
        return () -> {
            Thread thread = new Thread(task);
            thread.start();
            try {
                thread.join();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        };
    }
}
