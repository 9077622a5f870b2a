package workloads;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * BindingCost LIBRARY none|lazy|early|late CLASSES CLASSES_PER_LOADER: prints the CPU time that
 * this thread takes to load classes of 20 methods and to connect. Only `late` connects afterwards.
 */
public final class BindingCost {
    private static final int METHODS = 20;

    private BindingCost() {}

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        Probe.createRegistry();
        String mode = arguments[1];
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        if (mode.equals("lazy")) connect(Probe.LAZY);
        if (mode.equals("early")) connect(0);
        Answer.garbage =
                load(Integer.parseInt(arguments[2]), Integer.parseInt(arguments[3]), METHODS);
        if (mode.equals("late")) connect(0);
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        System.out.printf("%.2f s%n", (end - start) / 1e9);
    }

    private static void connect(long flags) {
        Probe.connect(flags);
        if (Probe.failures() > 0) throw new IllegalStateException("registrations failed");
    }

    static List<Runnable> load(int classes, int classesPerLoader, int methods) {
        List<Runnable> loaded = new ArrayList<>();
        Loader loader = null;
        for (int n = 0; n < classes; n++) {
            if (n % classesPerLoader == 0) loader = new Loader();
            ClassFile file = ClassFile.numbered(n);
            file.spareMethods = methods - file.methodCount();
            loaded.add(loader.instantiate(file));
        }
        return loaded;
    }
}
