package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Obeys lines on stdin, on a thread that starts before it says "ready" for the first time. */
public final class Service {
    private static int next;

    public static void main(String[] arguments) throws Exception {
        ExecutorService worker =
                Executors.newSingleThreadExecutor(task -> new Thread(task, "early"));
        worker.submit(() -> {}).get();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String command; (command = prompt(commands)) != null; ) {
            if (command.equals("exit")) System.exit(3);
            worker.submit(Service::work).get();
        }
        worker.shutdown();
    }

    private static String prompt(BufferedReader commands) throws Exception {
        System.out.println("ready");
        return commands.readLine();
    }

    private static void work() {
        for (int end = next + 250; next < end; next++) Unloading.throwAway(next);
    }
}
