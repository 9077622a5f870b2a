package plugins;

import java.util.function.LongUnaryOperator;

public final class InvoiceTemplate implements LongUnaryOperator {
    @Override
    public long applyAsLong(long order) {
        StringBuilder page = new StringBuilder();
        for (int item = 0; item < 600; item++) renderRow(page, order * item);
        return checksum(page.toString().toCharArray());
    }

    private static void renderRow(StringBuilder page, long cents) {
        page.append(String.format("%,12d.%02d%n", cents / 100, cents % 100));
    }

    private static long checksum(char[] page) {
        long sum = 0;
        for (int round = 0; round < 3; round++) {
            for (char c : page) sum = (sum * 31 + c) % 1_000_003;
        }
        return sum;
    }
}
