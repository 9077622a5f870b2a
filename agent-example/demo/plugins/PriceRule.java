package plugins;

import java.util.function.LongUnaryOperator;

public final class PriceRule implements LongUnaryOperator {
    @Override
    public long applyAsLong(long cents) {
        return bestDiscount(cents) + compoundInterest(cents);
    }

    private static long bestDiscount(long cents) {
        long best = 0;
        for (long bundle = 1; bundle < 50_000; bundle++) best = Math.max(best, cents * 977 % bundle);
        return best;
    }

    private static long compoundInterest(long cents) {
        for (int hour = 0; hour < 30_000; hour++) cents += cents / 100_000 + 1;
        return cents;
    }
}
