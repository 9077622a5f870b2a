import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** The Java side of methodid-bench. Usage: Bench COMMAND CLASS_LIST COUNT */
public final class Bench {
    private static native void timeNames(Class<?>[] classes, int rounds);

    private static native void timeCapture(int rounds, boolean inStreams);

    public static void main(String[] args) throws Exception {
        Path classList = Paths.get(args[1]);
        int count = Integer.parseInt(args[2]);
        switch (args[0]) {
            case "list":
                Files.write(classList, linkableClasses(count));
                break;
            case "link":
                linkAll(classList, count);
                break;
            case "steady":
                System.out.println(sortRepeatedly(count));
                break;
            case "stacks":
                for (int path = 0; path < count; path++) {
                    left(path, 21);
                }
                break;
            case "probe":
                probe(classList, count);
                break;
            default:
                throw new IllegalArgumentException(args[0]);
        }
    }

    private static Class<?> link(String name) throws ClassNotFoundException {
        Class<?> loaded = Class.forName(name, false, ClassLoader.getSystemClassLoader());
        // The cheapest calls that make HotSpot link a class without running its code.
        if (loaded.isInterface()) {
            loaded.getFields();
        } else {
            loaded.getConstructors();
        }
        return loaded;
    }

    private static List<String> linkableClasses(int count) throws IOException {
        List<String> names = new ArrayList<>();
        Path modules = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules");
        try (Stream<Path> files = Files.walk(modules).sorted()) {
            for (Iterator<Path> paths = files.iterator(); names.size() < count;) {
                Path path = paths.next();
                if (!path.toString().endsWith(".class")) {
                    continue;
                }
                String name = path.subpath(2, path.getNameCount()).toString();
                try {
                    names.add(link(name.replaceFirst("\\.class$", "").replace('/', '.')).getName());
                } catch (ClassNotFoundException | LinkageError unusable) {
                    // A module descriptor, or a class of a module that is not in use.
                }
            }
        }
        return names;
    }

    private static Class<?>[] linkAll(Path classList, int count) throws Exception {
        List<String> names = Files.readAllLines(classList);
        Class<?>[] classes = new Class<?>[count];
        for (int i = 0; i < count; i++) {
            classes[i] = link(names.get(i));
        }
        return classes;
    }

    private static long sortRepeatedly(int times) {
        int[] unsorted = new Random(1).ints(200_000).toArray();
        int[] numbers = new int[unsorted.length];
        long sum = 0;
        for (int i = 0; i < times; i++) {
            System.arraycopy(unsorted, 0, numbers, 0, numbers.length);
            Arrays.sort(numbers);
            sum += numbers[i];
        }
        return sum;
    }

    public static volatile Object garbage;

    /** These spell each path in frames, so that each allocation has a stack of its own. */
    private static void left(int path, int depth) {
        if (depth == 0) garbage = new byte[64];
        else if (path % 2 == 0) left(path / 2, depth - 1);
        else right(path / 2, depth - 1);
    }

    private static void right(int path, int depth) {
        if (depth == 0) garbage = new byte[64];
        else if (path % 2 == 0) left(path / 2, depth - 1);
        else right(path / 2, depth - 1);
    }

    /** One frame. Each loader's copy of it is a distinct method of a distinct class. */
    public static final class Frame implements IntConsumer {
        private final IntConsumer callee;

        public Frame(IntConsumer callee) {
            this.callee = callee;
        }

        @Override
        public void accept(int rounds) {
            callee.accept(rounds);
        }
    }

    private static final class FrameLoader extends ClassLoader {
        IntConsumer callerOf(IntConsumer callee) throws Exception {
            try (InputStream file = Bench.class.getResourceAsStream("Bench$Frame.class")) {
                byte[] bytes = file.readAllBytes();
                Class<?> copy = defineClass(null, bytes, 0, bytes.length);
                return (IntConsumer) copy.getConstructor(IntConsumer.class).newInstance(callee);
            }
        }
    }

    /** Frames as real programs have them: with long names and line tables, and many inlined. */
    private static void throughStreams(int depth, int rounds) {
        if (depth > 0) {
            Stream.of(depth, 0).filter(n -> n > 0).map(n -> n - 1)
                    .forEach(n -> throughStreams(n, rounds));
        } else if (rounds > 0) {
            timeCapture(rounds, true);
        }
    }

    private static void probe(Path classList, int rounds) throws Exception {
        timeNames(linkAll(classList, 1000), rounds);

        IntConsumer stack = count -> {
            if (count > 0) {
                timeCapture(count, false);
            }
        };
        for (int depth = 0; depth < 64; depth++) {
            stack = new FrameLoader().callerOf(stack);
        }
        // A profiler mostly meets compiled frames.
        for (int i = 0; i < 1_000_000; i++) {
            stack.accept(0);
        }
        stack.accept(rounds);

        for (int i = 0; i < 100_000; i++) {
            throughStreams(6, 0);
        }
        throughStreams(6, rounds);
    }
}
