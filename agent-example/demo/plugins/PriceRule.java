package plugins;

import java.util.function.LongUnaryOperator;

public final class PriceRule implements LongUnaryOperator {
    @Override
    public long applyAsLong(long cents) {
        return bestDiscount(cents) + compoundInterest(cents);
    }

    private static long bestDiscount(long cents) {
        long best = 0;
        for (long lot = 1; lot < 50_000; lot++) best = Math.max(best, cents * 977 % lot);
        return best;
    }

    private static long compoundInterest(long cents) {
        for (int hour = 0; hour < 30_000; hour++) cents += cents / 100_000 + 1;
        return cents;
    }
}
