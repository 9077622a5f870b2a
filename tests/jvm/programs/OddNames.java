package workloads;

import java.util.Arrays;

/** Runs methods, on a thread, whose names are as awkward as the JVM allows. */
public final class OddNames {
    static final String MARKUP = "odd/x</script><img src=x onerror=\"ran=1\"><!--\\";

    public static void main(String[] arguments) throws Exception {
        char[] longest = new char[65_535];
        Arrays.fill(longest, 'm');
        Answer.steps *= 100;
        Thread thread = new Thread(() -> {
            run(MARKUP, "a space 12");
            run("odd/Lines", "one\ntwo\rthree\0four");
            run("odd/Caf\u00e9", "smile\ud83d\ude00 half\ud83d");
            run("odd/Long", new String(longest));
        }, "semi;colon\n<b>\ud83d\ude00");
        thread.start();
        thread.join();
        System.gc();
    }

    private static void run(String className, String method) {
        new Loader().instantiate(new ClassFile(className, method, 1)).run();
    }
}
