import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Deploys one application nine times, each in a new loader. Usage: Server CLASS_DIRECTORY */
public final class Server {
    /** Each deployment may leave a record here. */
    private static final List<Object> AUDIT_LOG = new CopyOnWriteArrayList<>();

    private static final class Deployment extends URLClassLoader {
        Deployment(File classes) throws Exception {
            super(new URL[] {classes.toURI().toURL()});
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int version = 1; version <= 9; version++) {
            // Before JDK 25 this thread is not sampled until it has a new allocation buffer.
            System.gc();
            deploy(new File(arguments[0]), version);
        }
        // A thread that has been joined keeps its loader alive a moment longer.
        Thread.sleep(200);
        System.gc();
    }

    private static void deploy(File classes, int version) throws Exception {
        try (Deployment loader = new Deployment(classes);
                AutoCloseable shop = (AutoCloseable) loader.loadClass("shop.Shop")
                        .getConstructor(int.class, List.class).newInstance(version, AUDIT_LOG)) {
            Thread.sleep(200);
        }
    }
}
