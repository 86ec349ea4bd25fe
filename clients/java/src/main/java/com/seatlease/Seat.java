package com.seatlease;

import com.seatlease.Leases.Checkout;
import com.seatlease.Leases.Outcome;
import com.seatlease.Leases.Step;
import com.seatlease.SeatleaseException.Answer;
import com.seatlease.SeatleaseException.Kind;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A seat, which renews its lease in the background until it is lost or closed. Any thread may use it. */
public final class Seat implements AutoCloseable {
    /** Timers can stop while the machine sleeps, so none runs for longer than this. */
    private static final long CLOCK_CHECK = 1000;
    private static final long RELEASE_TIMEOUT = 4000;

    public enum State {
        /** There is no lease yet. */
        WAITING,
        HELD,
        /** Heartbeats fail, but the lease still runs. */
        TROUBLED,
        /** The lease has run out, and the grace period runs. */
        LAPSED,
        /** The seat is lost or closed, for good. */
        ENDED
    }

    /** Where a seat stands. The position is 1 for the next in the queue, and 0 outside it. An ended seat's error says why it ended. */
    public record Status(State state, int position, Optional<Claims> claims, Optional<SeatleaseException> error) { }

    private final Object lock = new Object();
    private final SeatState state;
    private final Leases leases;
    private final Addresses addresses;
    private final Consumer<Status> listener;
    private final Consumer<Service> onService;
    private final Thread requester = Threads.daemon(null, "requests", this::makeRequests);
    private final List<Thread> releasers = new CopyOnWriteArrayList<>(List.of(requester));
    private final CompletableFuture<SeatleaseException> ended = new CompletableFuture<>();
    private final CompletableFuture<Void> released = new CompletableFuture<>();
    private Status published;

    /** The listener must not block. The last argument hears of each service that gives or refuses the seat. */
    Seat(SeatState state, Leases leases, Addresses addresses, Consumer<Status> listener, Consumer<Service> onService) {
        this.state = state;
        this.leases = leases;
        this.addresses = addresses;
        this.listener = listener;
        this.onService = onService;
    }

    public Status status() {
        synchronized (lock) {
            Status status = state.check();
            if (isNews(status)) {
                published = status;
                listener.accept(status);
                lock.notifyAll();
                if (status.state() == State.ENDED) {
                    requester.interrupt();
                }
            }
            return status;
        }
    }

    /** Says whether the application may go on working, which it may through the grace period too. */
    public boolean isHeld() {
        return status().state() != State.ENDED;
    }

    /** Returns the claims of the latest lease. They stay after the seat has ended, so ask {@link #isHeld()} too. */
    public Claims claims() {
        return status().claims().orElseThrow();
    }

    /** Returns a future that completes, normally, with the reason why the seat ended. To cancel it does not affect the seat. */
    public CompletableFuture<SeatleaseException> onEnd() {
        return isHeld() ? ended.copy() : CompletableFuture.completedFuture(status().error().orElseThrow());
    }

    /**
     * Says that someone is using the application now. It makes no request, so call it at every keystroke. From the first call on,
     * the license's rules may end the seat when it is idle.
     *
     * @throws SeatleaseException why the seat has ended, if it has
     */
    public void inUse() throws SeatleaseException {
        synchronized (lock) {
            throwIfEnded();
            state.recordUse();
        }
    }

    /** Ends the seat and releases its lease, within 4 seconds, even on an interrupted thread. If that fails, it lapses by itself. */
    @Override
    public void close() {
        end(new SeatleaseException(Kind.CLOSED, "the seat was closed"));
        released.join();
    }

    @Override
    public String toString() {
        Status status = status();
        return "Seat[" + status.state() + status.claims().map(claims -> ", " + claims.leaseId()).orElse("") + "]";
    }

    /** Starts the seat's threads, and returns once it has a lease. If it throws, it has first released whatever was granted. */
    void acquire() throws SeatleaseException, InterruptedException {
        try {
            synchronized (lock) {
                requester.start();
                Threads.start("clock", this::watchClock);
                while (status().state() == State.WAITING) {
                    lock.wait();
                }
                throwIfEnded();
            }
        } catch (SeatleaseException | InterruptedException e) {
            close();
            throw e;
        }
    }

    private boolean isNews(Status status) {
        if (published == null) {
            return status.state() != State.WAITING || status.error().isPresent();
        }
        return status.state() != published.state() || status.state() != State.ENDED && (status.position() != published.position()
                || !status.claims().map(Claims::entitlements).equals(published.claims().map(Claims::entitlements)));
    }

    private void throwIfEnded() throws SeatleaseException {
        if (!isHeld()) {
            throw status().error().orElseThrow();
        }
    }

    private void end(SeatleaseException cause) {
        synchronized (lock) {
            state.end(cause);
            status();
        }
    }

    /** Notices the deadline while a request is in flight, and in the end bounds the release. */
    private void watchClock() {
        synchronized (lock) {
            while (isHeld()) {
                pause(state.timeLeft());
            }
        }
        // The application's callbacks get a thread of their own, where they may block or close the seat.
        Threads.start("end", () -> ended.complete(status().error().orElseThrow()));
        long giveUpAt = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(RELEASE_TIMEOUT);
        try {
            // The list can grow until the requester, which is its first, has ended.
            for (int i = 0; i < releasers.size(); i++) {
                TimeUnit.NANOSECONDS.timedJoin(releasers.get(i), giveUpAt - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            releasers.forEach(Thread::interrupt);
            released.complete(null);
        }
    }

    private void makeRequests() {
        for (Step step = awaitStep(); step != null; step = awaitStep()) {
            try {
                perform(step);
            } catch (InterruptedException e) {
                // The seat has ended, and the request is cut short. The state knows that a checkout may have been granted.
            } catch (RuntimeException e) {
                // If this thread simply died, a wait would never return, and the lease would not be released.
                end(new SeatleaseException(Kind.UNAVAILABLE, "the seat failed unexpectedly: " + e, Answer.NONE, e));
            }
        }
        try {
            // Half of the time is kept for the second try, in case the first is never answered.
            if (!release(RELEASE_TIMEOUT / 2)) {
                Thread.sleep(Pauses.SHORTEST);
                release(RELEASE_TIMEOUT);
            }
        } catch (InterruptedException e) {
            // The time is up, and the lease lapses by itself.
        }
    }

    /** Returns the next request when it is due, or null once the seat has ended. */
    private Step awaitStep() {
        synchronized (lock) {
            while (isHeld()) {
                if (state.untilNextRequest() <= 0) {
                    return state.nextStep(addresses.mayBeSeveralServices());
                }
                pause(state.untilNextRequest());
            }
            // The interrupt that announced the end must not cut the release short.
            Thread.interrupted();
            return null;
        }
    }

    private void perform(Step step) throws InterruptedException {
        Outcome outcome = leases.perform(step);
        outcome.abandoned().forEach(this::abandon);
        if (outcome.error() == null || outcome.error().isFull()) {
            onService.accept(outcome.error() == null ? outcome.lease().service() : outcome.error().answer().service());
        }
        synchronized (lock) {
            state.apply(outcome);
            status();
            lock.notifyAll();
        }
    }

    /** Says whether the service no longer counts anything for this seat. */
    private boolean release(long timeout) throws InterruptedException {
        Checkout unanswered = state.unansweredCheckout();
        if (unanswered != null) {
            perform(unanswered);
        }
        return state.lease() == null ? state.unansweredCheckout() == null : leases.release(state.lease(), timeout);
    }

    /** Releases a lease in the background, because its service may be down. */
    private void abandon(Lease lease) {
        releasers.removeIf(thread -> !thread.isAlive());
        releasers.add(Threads.start("release", () -> {
            try {
                leases.release(lease, RELEASE_TIMEOUT);
            } catch (InterruptedException e) {
                // The time is up, and the lease lapses by itself.
            }
        }));
    }

    private void pause(long millis) {
        try {
            lock.wait(Math.max(1, Math.min(millis, CLOCK_CHECK)));
        } catch (InterruptedException e) {
            // An interrupt only makes the caller look at the state again.
        }
    }
}
