package census;

import static census.Census.add;

import java.math.BigInteger;
import java.util.Random;

/** The stubs and intrinsics for mathematics, and the calls of the C library in their place. */
final class Numbers {
    private static volatile double small = 0.7, large = 1e22, notANumber = Double.NaN, result;

    private Numbers() {}

    static void addAll() {
        add("numbers.trigonometry", () -> result = Math.sin(small) + Math.cos(small) + Math.tan(small)
                + Math.sin(large) + Math.cos(large) + Math.tan(large) + Math.tanh(small));
        add("numbers.powers", () -> result = Math.exp(small) + Math.log(small) + Math.log10(small)
                + Math.pow(small, small) + Math.sqrt(small) + Math.cbrt(small) + Math.abs(small));
        add("numbers.strict", () -> result = StrictMath.sin(small) + StrictMath.log(small));
        add("numbers.remainder", () -> result = large % small + (float) large % (float) small);
        add("numbers.conversions", () -> Census.sink += (int) notANumber + (long) notANumber
                + (int) (float) large + (long) (float) large + Math.round(large));
        Random random = new Random(1);
        BigInteger left = new BigInteger(1024, random), right = new BigInteger(512, random).setBit(0);
        add("numbers.big", () -> Census.kept = left.multiply(right).add(left.multiply(left)).shiftLeft(7).shiftRight(3));
        add("numbers.montgomery", () -> Census.kept = left.modPow(BigInteger.valueOf(5), right));
    }
}
