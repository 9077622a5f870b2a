package plugins;

import java.util.function.LongUnaryOperator;

public final class RoutePlanner implements LongUnaryOperator {
    private static final int TOWNS = 40;

    @Override
    public long applyAsLong(long seed) {
        long[][] distance = new long[TOWNS][TOWNS];
        for (int i = 0; i < TOWNS * TOWNS; i++) distance[i / TOWNS][i % TOWNS] = seed * i % 997;
        shortestPaths(distance);
        return distance[0][TOWNS - 1];
    }

    private static void shortestPaths(long[][] distance) {
        for (int via = 0; via < TOWNS; via++) {
            for (long[] from : distance) {
                for (int to = 0; to < TOWNS; to++) {
                    from[to] = Math.min(from[to], from[via] + distance[via][to]);
                }
            }
        }
    }
}
