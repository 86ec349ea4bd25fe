package com.seatlease;

import com.seatlease.SeatleaseException.Kind;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Acquires seats of one license. Any thread may use it, and it holds nothing that needs closing.
 *
 * <pre>{@code
 * var client = SeatleaseClient.builder().addresses(url).publicKeys(pem).product("cad").licenseKey(key).build();
 * try (Seat seat = client.acquire()) {
 *     while (seat.isHeld()) { ... }
 * }
 * }</pre>
 */
public final class SeatleaseClient {
    private final Clock clock = new Clock();
    private final Executor notifier = new ThreadPoolExecutor(0, 1, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(),
            work -> Threads.daemon(null, "listener", work));
    private final Addresses addresses;
    private final Verifier verifier;
    private final String key;
    private final String holder;
    private final long grace;
    private final Consumer<Seat.Status> listener;
    private volatile Service latestService;

    private SeatleaseClient(Builder builder) {
        Text.require(!builder.addresses.isEmpty(), "the client needs an address");
        Text.require(builder.publicKeys != null, "the client needs the vendor's public keys");
        Text.require(Text.isPresent(builder.product), "the client needs a product");
        key = builder.licenseKey == null ? null : Text.cleanKey(builder.licenseKey);
        addresses = new Addresses(builder.addresses, clock, PoolAndMeters.identify(key));
        verifier = new Verifier(Keys.fromPem(builder.publicKeys), builder.product, builder.buildDate, clock);
        holder = Text.isPresent(builder.holder) ? builder.holder : System.getProperty("user.name") + "@" + hostName();
        grace = Clock.millis(builder.grace);
        listener = builder.listener;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Takes one of the license's own seats. It retries passing failures for 10 seconds, or 2 minutes if the service is busy. */
    public Seat acquire() throws SeatleaseException, InterruptedException {
        return acquire(new AcquireOptions());
    }

    /**
     * Takes a seat. Every call takes another.
     *
     * @throws InterruptedException after it has left the queue, or released what was granted, which takes up to 4 seconds
     */
    public Seat acquire(AcquireOptions options) throws SeatleaseException, InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        Seat seat = new Seat(new SeatState(clock, options, grace), new Leases(addresses, verifier, key(), holder, options.features),
                addresses, status -> notifier.execute(() -> listener.accept(status)), service -> latestService = service);
        seat.acquire();
        return seat;
    }

    /** Says who holds the seats and who waits, at the service that last gave or refused one. It does not retry. */
    public Pool pool() throws SeatleaseException, InterruptedException {
        return poolAndMeters().pool(latestService);
    }

    /** Returns a meter's credits. It does not retry. */
    public Balance balance(String meter) throws SeatleaseException, InterruptedException {
        return poolAndMeters().balance(meter);
    }

    /** Spends credits, all or nothing. It retries as {@link #acquire()} does, and counts once. */
    public Receipt charge(String meter, long amount) throws SeatleaseException, InterruptedException {
        return charge(meter, amount, null);
    }

    /** Spends credits on named work. The same name again, within the meter's window, is not charged. */
    public Receipt charge(String meter, long amount, String dedupeKey) throws SeatleaseException, InterruptedException {
        return poolAndMeters().charge(meter, amount, Text.isPresent(dedupeKey) ? Text.wellFormed(dedupeKey, "the dedupe key") : null);
    }

    @Override
    public String toString() {
        return "SeatleaseClient[" + verifier.product() + " at " + addresses + "]";
    }

    private PoolAndMeters poolAndMeters() throws SeatleaseException {
        return new PoolAndMeters(addresses, clock, key());
    }

    /** A user types the key, so a malformed one fails in the same place and way as one that the service refuses. */
    private String key() throws SeatleaseException {
        if (key == null) {
            throw new SeatleaseException(Kind.INVALID_CREDENTIALS, "the license key is empty, or has a character that no key has");
        }
        return key;
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            return System.getenv().getOrDefault("HOSTNAME", "unknown");
        }
    }

    /** The first four settings are required. A malformed one throws {@link IllegalArgumentException}, apart from the license key. */
    public static final class Builder {
        private List<String> addresses = List.of();
        private String publicKeys;
        private String product;
        private String licenseKey;
        private String holder;
        private Duration grace = Duration.ofSeconds(30);
        private LocalDate buildDate;
        private Consumer<Seat.Status> listener = status -> { };

        private Builder() { }

        /** The service's addresses, in the order in which to try them. */
        public Builder addresses(String... urls) {
            addresses = Arrays.stream(urls).map(Text::cleanAddress).distinct().toList();
            return this;
        }

        /** The output of {@code seatlease keys --pem}. Build it into the application, and never fetch it from the service. */
        public Builder publicKeys(String pem) {
            publicKeys = pem;
            return this;
        }

        public Builder product(String name) {
            product = Text.wellFormed(name, "the product");
            return this;
        }

        /** The key as the user typed it, in any letter case, with or without dashes and spaces. */
        public Builder licenseKey(String typed) {
            licenseKey = typed;
            return this;
        }

        /** The name that teammates see. It is user@host by default. */
        public Builder holder(String name) {
            holder = Text.wellFormed(name, "the holder");
            return this;
        }

        /** How long a seat stays held after its lease has run out. It is 30 seconds by default. */
        public Builder gracePeriod(Duration period) {
            Text.require(!period.isNegative(), "the grace period must not be negative");
            grace = period;
            return this;
        }

        /** The day on which this version was built, which the license's maintenance must cover. */
        public Builder buildDate(LocalDate date) {
            buildDate = date;
            return this;
        }

        /** Hears of each change of a seat's state, position or entitlements, in order, on a thread that sends no heartbeats. */
        public Builder listener(Consumer<Seat.Status> onChange) {
            listener = Objects.requireNonNull(onChange, "listener");
            return this;
        }

        public SeatleaseClient build() {
            return new SeatleaseClient(this);
        }
    }
}
