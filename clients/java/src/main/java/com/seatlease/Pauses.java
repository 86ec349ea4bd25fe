package com.seatlease;

import java.util.concurrent.ThreadLocalRandom;

/** How long to wait before the next request. Every pause is partly random, so that a crowd of clients scatters. */
final class Pauses {
    static final long SHORTEST = 200;

    private Pauses() { }

    /** How long to go on retrying, when the application has set no limit. */
    static long patience(SeatleaseException failure) {
        return failure.answer().overloaded() ? 120_000 : 10_000;
    }

    /** The part of a pause that follows any Retry-After. */
    static long backOff(int failures) {
        return 1000 + between(0, Math.min(30_000, 1000L << Math.min(failures, 5)));
    }

    /** Cuts a back-off, so that there is time for more tries. */
    static long backOff(int failures, long timeLeft, long lifetime) {
        long longest = Math.min(between(timeLeft / 6, timeLeft / 3), lifetime * 2 / 3);
        return Math.max(SHORTEST, Math.min(backOff(failures), longest));
    }

    static long beforeHeartbeat(long lifetime, boolean scatter) {
        long third = lifetime / 3;
        return Math.max(SHORTEST, scatter ? between(third / 10, third) : between(third * 9 / 10, third * 11 / 10));
    }

    static long inQueue(long retryAfter, long timeLeft) {
        return Math.max(SHORTEST, Math.min(afterRefusal(retryAfter), timeLeft / 2));
    }

    static long afterRefusal(long retryAfter) {
        long asked = Math.max(retryAfter, 1000);
        return between(asked, asked * 6 / 5);
    }

    private static long between(long least, long most) {
        return least + ThreadLocalRandom.current().nextLong(Math.max(most - least, 0) + 1);
    }
}
