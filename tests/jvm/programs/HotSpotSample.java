package workloads;

import static workloads.BindingChecks.expect;

import java.util.Arrays;

/** The calling thread's stack, by the library and by JVMTI. */
final class HotSpotSample {
    private static final ThreadLocal<HotSpotSample> LAST = new ThreadLocal<>();

    final int status, outcome;
    final long[] ids;
    private final int[] locations;
    private final long[] theirs;

    HotSpotSample(int capacity) {
        long[] allIds = new long[capacity], frames = new long[2 * capacity];
        int[] results = new int[4];
        HotSpotProbe.sample(allIds, locations = new int[capacity], frames, results);
        status = results[0];
        outcome = results[1];
        ids = Arrays.copyOf(allIds, results[2]);
        theirs = Arrays.copyOf(frames, 2 * results[3]);
    }

    static void takeInGeneratedMethods() {
        Answer.steps = 0;
        Answer.beforeWork = () -> LAST.set(new HotSpotSample(100));
    }

    /** `task` must run a method of a ClassFile. */
    static HotSpotSample under(Runnable task) {
        task.run();
        return LAST.get();
    }

    /** The ID of that method, after all frames have been compared with JVMTI's. */
    static long idIn(Runnable task) {
        HotSpotSample sample = under(task);
        sample.expectAsJvmti();
        for (int i = 0; ; i++) {
            if (HotSpotProbe.describe(sample.ids[i]).startsWith("workloads/Answer end ")) {
                return sample.ids[i + 1];
            }
        }
    }

    void expectAsJvmti() {
        expect(HotSpotProbe.OK, status);
        expect(theirs.length / 2, ids.length);
        for (int i = 0; i < ids.length; i++) {
            expect(HotSpotProbe.describeByJvmti(theirs[2 * i]), HotSpotProbe.describe(ids[i]));
            expect(theirs[2 * i + 1], (long) locations[i]);
            expect(HotSpotProbe.LIVE, HotSpotProbe.stateOf(ids[i]));
        }
    }
}
