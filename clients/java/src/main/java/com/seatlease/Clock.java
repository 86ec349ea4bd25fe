package com.seatlease;

import java.time.Duration;
import java.util.function.LongSupplier;

/** The monotonic clock and the wall clock. All times inside the library are in milliseconds. */
final class Clock {
    /** Longer than any lease or wait, and small enough to add to without overflow. */
    static final long FOREVER = Long.MAX_VALUE / 4;
    /** How far the clocks may drift apart between two readings before that counts as a jump. */
    private static final long TOLERANCE = 50;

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
        long steady;
        long jump;
        do {
            // If this thread is held up between the two clocks, that would pass for a jump, so it reads them again.
            steady = monotonic();
            jump = wall() - steady - offset;
        } while (monotonic() - steady > TOLERANCE / 2);
        offset += jump;
        jumped += jump > TOLERANCE ? jump : 0;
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
