package com.seatlease;

import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** What to acquire, and how long to try. It is immutable: each method returns a changed copy. */
public final class AcquireOptions {
    final Map<String, Integer> features;
    final boolean waits;
    final Duration timeout;

    /** One of the license's own seats, without waiting. */
    public AcquireOptions() {
        this(Map.of(), false, null);
    }

    private AcquireOptions(Map<String, Integer> features, boolean waits, Duration timeout) {
        this.features = Map.copyOf(features);
        this.waits = waits;
        this.timeout = timeout;
    }

    /** Asks for seats of a feature. A seat gets all of its features or none. */
    public AcquireOptions feature(String name, int seats) {
        Map<String, Integer> more = new HashMap<>(features);
        Text.require(seats > 0, "the feature \"" + name + "\" needs at least one seat; leave it out if it is not needed");
        Text.require(more.put(Text.trim(name).toLowerCase(Locale.ROOT), seats) == null, "the feature \"" + name + "\" is named twice");
        return new AcquireOptions(more, waits, timeout);
    }

    /** Joins the queue of a full pool. Without a timeout, the wait goes on until the thread is interrupted. */
    public AcquireOptions waitInQueue() {
        return new AcquireOptions(features, true, timeout);
    }

    /** Gives up after this long, with the latest error. */
    public AcquireOptions timeout(Duration limit) {
        Text.require(limit.compareTo(Duration.ZERO) > 0, "the timeout must be more than zero");
        return new AcquireOptions(features, waits, limit);
    }
}
