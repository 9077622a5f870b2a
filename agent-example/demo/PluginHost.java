import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/** PluginHost DIRECTORY: loads each plugin afresh for every request, as a script engine would. */
public final class PluginHost {
    private static final String[] PLUGINS = {"InvoiceTemplate", "PriceRule", "RoutePlanner"};
    private static final int REQUESTS = 1500;

    private static volatile long result;

    public static void main(String[] arguments) throws Exception {
        URL[] path = {Paths.get(arguments[0]).toUri().toURL()};
        for (int request = 1; request <= REQUESTS; request++) {
            serve(path, PLUGINS[request % PLUGINS.length], request);
            if (request % 100 == 0) System.gc();
        }
        System.gc();
        long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        System.out.printf("loaded %d plugins; the JVM unloaded %d classes%n", REQUESTS, unloaded);
    }

    private static void serve(URL[] path, String plugin, long request) throws Exception {
        try (URLClassLoader loader = new URLClassLoader(path)) {
            Object instance = loader.loadClass("plugins." + plugin).getConstructor().newInstance();
            result = ((LongUnaryOperator) instance).applyAsLong(request);
        }
    }
}
