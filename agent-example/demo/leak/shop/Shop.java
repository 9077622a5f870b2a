package shop;

import java.util.ArrayList;
import java.util.List;

/** Its first version forgets to stop its thread, which then keeps the whole deployment alive. */
public final class Shop implements AutoCloseable {
    private final int version;
    private final List<long[]> priceHistory = new ArrayList<>();
    private final Thread refresher = new Thread(this::refreshPrices, "prices");
    private volatile boolean isOpen = true;
    private volatile long[] draft;

    public Shop(int version, List<Object> auditLog) {
        this.version = version;
        auditLog.add(new byte[1 << 20]);
        refresher.setDaemon(true);
        refresher.start();
    }

    private void refreshPrices() {
        while (isOpen) {
            for (int i = 0; i < 20; i++) draft = computePrices();
            priceHistory.add(draft.clone());
        }
    }

    private static long[] computePrices() {
        long[] prices = new long[8192];
        for (int i = 0; i < prices.length; i++) prices[i] = Math.round(100 * Math.log1p(i));
        return prices;
    }

    @Override
    public void close() throws InterruptedException {
        if (version == 1) return;
        isOpen = false;
        refresher.join();
    }
}
