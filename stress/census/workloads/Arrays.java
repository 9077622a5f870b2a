package census;

import static census.Census.add;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.Random;

/** The stubs and intrinsics for arrays and strings. */
final class Arrays {
    private static final int LENGTH = 200;
    private static final byte[] BYTES = new byte[LENGTH], OTHER_BYTES = new byte[LENGTH];
    private static final short[] SHORTS = new short[LENGTH];
    private static final int[] INTS = new int[LENGTH];
    private static final long[] LONGS = new long[LENGTH];
    private static final Object[] OBJECTS = new Object[LENGTH];
    private static final String[] STRINGS = new String[LENGTH];
    private static final String FILLING = new String(new char[LENGTH]).replace('\0', 'a');
    private static final String[] TEXTS = {FILLING + "needle", FILLING + "\u20acneedle\u20ac"};
    private static final String[] NEEDLES = {"n", "ne", "needle", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaan", "e\u20ac"};
    private static volatile int one = 1;

    private Arrays() {}

    static void addAll() {
        addCopies();
        addStrings();
        add("arrays.fill", () -> {
            java.util.Arrays.fill(BYTES, (byte) one);
            java.util.Arrays.fill(SHORTS, (short) one);
            java.util.Arrays.fill(INTS, one);
            java.util.Arrays.fill(BYTES, one, LENGTH, (byte) one);
            java.util.Arrays.fill(SHORTS, one, LENGTH, (short) one);
            java.util.Arrays.fill(INTS, one, LENGTH, one);
        });
        add("arrays.compare", () -> Census.sink += java.util.Arrays.hashCode(INTS)
                + (java.util.Arrays.equals(BYTES, OTHER_BYTES) && java.util.Arrays.equals(LONGS, LONGS.clone()) ? 1 : 0));
        int[] unsorted = new Random(1).ints(LENGTH / 2).toArray();
        add("arrays.sort", () -> java.util.Arrays.sort(unsorted.clone()));
        add("arrays.base64", () -> Census.kept = Base64.getDecoder().decode(Base64.getEncoder().encode(BYTES)));
    }

    private static void addCopies() {
        add("arrays.copy", () -> {
            int count = LENGTH - one;
            System.arraycopy(BYTES, 0, BYTES, one, count);
            System.arraycopy(SHORTS, 0, SHORTS, one, count);
            System.arraycopy(INTS, 0, INTS, one, count);
            System.arraycopy(LONGS, 0, LONGS, one, count);
            System.arraycopy(OBJECTS, 0, OBJECTS, one, count);
            System.arraycopy(BYTES, one, BYTES, 0, count);
            System.arraycopy(SHORTS, one, SHORTS, 0, count);
            System.arraycopy(INTS, one, INTS, 0, count);
            System.arraycopy(LONGS, one, LONGS, 0, count);
            System.arraycopy(OBJECTS, one, OBJECTS, 0, count);
            Census.kept = java.util.Arrays.copyOf(OBJECTS, count);
        });
        Object[] checked = new Object[20], any = {BYTES, SHORTS, INTS, LONGS, OBJECTS};
        java.util.Arrays.fill(checked, "");
        add("arrays.checked", () -> {
            System.arraycopy(checked, 0, STRINGS, 0, checked.length);
            Census.kept = java.util.Arrays.copyOf(checked, checked.length, String[].class);
        });
        add("arrays.generic", () -> {
            for (Object array : any) System.arraycopy(array, 0, array, one, Array.getLength(array) - 1);
        });
        ByteBuffer direct = ByteBuffer.allocateDirect(LENGTH);
        add("arrays.direct", () -> Census.sink += direct.duplicate().put(BYTES).position() + direct.compareTo(ByteBuffer.wrap(BYTES)));
    }

    private static void addStrings() {
        add("strings.indexOf", () -> {
            for (String text : TEXTS) {
                for (String needle : NEEDLES) Census.sink += text.indexOf(needle, one);
                Census.sink += text.indexOf('n') + text.indexOf("needle");
            }
        });
        add("strings.compare", () -> {
            for (String text : TEXTS) Census.sink += text.compareTo(TEXTS[0]) + (text.equals(FILLING) ? 1 : 0);
        });
        add("strings.encode", () -> {
            Census.kept = new String(TEXTS[0].getBytes(UTF_8), UTF_8);
            Census.kept = new String(TEXTS[1].toCharArray()).getBytes(ISO_8859_1);
        });
        add("strings.concatenate", () -> Census.kept = NEEDLES[one] + one + NEEDLES[2]);
    }
}
