import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;

/** Works and throws in a class of a throw-away loader, and exits once that has unloaded. */
public final class Throwing {
    public static final class Plugin implements Runnable {
        static volatile long work;

        @Override
        public void run() {
            while (work < 20_000_000) work++;
            try {
                throw new IllegalStateException();
            } catch (IllegalStateException expected) {
                // Only the profiler cares.
            }
        }
    }

    private static WeakReference<?> runPlugin() throws Exception {
        URL[] path = {Throwing.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Class<?> plugin = loader.loadClass("Throwing$Plugin");
            ((Runnable) plugin.getConstructor().newInstance()).run();
            return new WeakReference<>(plugin);
        }
    }

    public static void main(String[] args) throws Exception {
        WeakReference<?> plugin = runPlugin();
        // The JVM reports an unload some time after the collection.
        for (int further = 20; plugin.get() != null || further-- > 0; Thread.sleep(20)) {
            System.gc();
        }
    }
}
