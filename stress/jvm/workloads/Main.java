package workloads;

/** Main WORKLOAD COUNT: prints a line for each answer, then facts about the run. */
public final class Main {
    private Main() {}

    static int jdkVersion() {
        return Integer.parseInt(System.getProperty("java.specification.version").replace("1.", ""));
    }

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        run(arguments[0], Integer.parseInt(arguments[1]));
        Answer.beforeWork = null;
        System.gc();
        System.out.println("fact unloaded_classes " + Unloading.unloadedClasses());
    }

    private static void run(String workload, int count) throws Exception {
        switch (workload) {
            case "loaders": Unloading.loaders(count); break;
            case "hidden": Unloading.hidden(count); break;
            case "same-name": Unloading.sameName(count); break;
            case "huge": Unloading.hugeClasses(count); break;
            case "memory": Unloading.memory(count); break;
            case "threads": Threads.churn(count); break;
            case "virtual": Threads.virtual(count); break;
            case "parallel": Threads.parallelLoading(count); break;
            case "deep": Threads.deepStacks(count); break;
            case "redefine": Redefinition.betweenCalls(count); break;
            case "obsolete": Redefinition.underRunningFrames(count); break;
            case "versions": Redefinition.againAndAgain(count); break;
            case "frozen": Redefinition.whileFrozen(count); break;
            case "stall": Stall.run(count); break;
            default: throw new IllegalArgumentException("no workload " + workload);
        }
    }
}
