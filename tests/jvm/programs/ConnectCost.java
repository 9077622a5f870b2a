package workloads;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/**
 * ConnectCost LIBRARY CLASSES METHODS: loads such classes into one loader, then prints the median
 * CPU time that the HotSpot layer takes to connect.
 */
public final class ConnectCost {
    private ConnectCost() {}

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        HotSpotProbe.stageNothing();
        int classes = Integer.parseInt(arguments[1]);
        Answer.garbage = BindingCost.load(classes, classes, Integer.parseInt(arguments[2]));
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long[] times = new long[11];
        for (int i = 0; i < times.length; i++) {
            long start = clock.getCurrentThreadCpuTime();
            String result = HotSpotProbe.connect(HotSpotProbe.LINES | HotSpotProbe.HANDLE_FAULTS);
            times[i] = clock.getCurrentThreadCpuTime() - start;
            if (!result.startsWith(HotSpotProbe.OK + " ")) throw new IllegalStateException(result);
            HotSpotProbe.disconnect(60_000);
        }
        Arrays.sort(times);
        System.out.printf("%.1f ms%n", times[times.length / 2] / 1e6);
    }
}
