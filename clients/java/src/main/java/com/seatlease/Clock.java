package com.seatlease;

import java.time.Duration;
import java.util.function.LongSupplier;

/** The monotonic clock and the wall clock. All times inside the library are in milliseconds. */
final class Clock {
    /** Longer than any lease or wait, and small enough to add to without overflow. */
    static final long FOREVER = Long.MAX_VALUE / 4;
    private static final long DRIFT = 50;

    private final LongSupplier monotonic;
    private final LongSupplier wall;
    private long offset;
    private long jumped;

    Clock() {
        this(() -> System.nanoTime() / 1_000_000, System::currentTimeMillis);
    }

    Clock(LongSupplier monotonic, LongSupplier wall) {
        this.monotonic = monotonic;
        this.wall = wall;
        offset = wall() - monotonic();
    }

    /**
     * Measures deadlines. The monotonic clock can stop while a laptop sleeps, and the wall clock can be set back, so this
     * follows the first and adds every forward jump of the second.
     */
    synchronized long now() {
        long steady = monotonic();
        long jump = wall() - steady - offset;
        offset += jump;
        jumped += jump > DRIFT ? jump : 0;
        return steady + jumped;
    }

    long monotonic() {
        return monotonic.getAsLong();
    }

    long wall() {
        return wall.getAsLong();
    }

    static long millis(Duration duration) {
        return duration.compareTo(Duration.ofMillis(FOREVER)) < 0 ? duration.toMillis() : FOREVER;
    }
}
