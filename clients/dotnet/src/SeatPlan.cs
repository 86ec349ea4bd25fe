namespace Seatlease;

/// <summary>The next request of a seat.</summary>
internal abstract record Step;

internal sealed record CheckoutStep(Checkout Checkout) : Step;

internal sealed record HeartbeatStep(Grant Grant, double Timeout, long IdleSeconds) : Step;

/// <summary>Decides which request a seat makes next and when, and when it has ended. It makes none itself, and is not thread-safe.</summary>
internal sealed class SeatPlan(Clock clock, Router router, double grace,
    IReadOnlyDictionary<string, int>? features, bool wait, Patience patience)
{
    // A waiter tries this often to join a silent service's queue, before it looks everywhere again.
    private const int QueueTries = 3;

    private Grant? verified; // The application sees this lease, which the service may have dropped.
    private double deadline;
    private double? lapsedAt; // This is on the monotonic clock, so that a laptop wakes with its whole grace period.
    private double nextAt;
    private int failures;
    private SeatleaseException? error, ending;
    private bool moving; // The next request is a checkout at another service than the lease's.
    private double? lastUse;
    private bool usedLately; // There has been a use that the service may not have heard of.

    /// <summary>What is to be renewed, and released in the end. Without it, the seat checks out.</summary>
    public Grant? Counted { get; private set; }

    /// <summary>The checkout that has had no final answer yet.</summary>
    public Checkout? Pending { get; private set; }

    /// <summary>What the seat has no more use for, and its loop is to release.</summary>
    public Queue<Grant> Abandoned { get; } = [];

    /// <summary>Looks at the clocks, which may lapse or end the seat.</summary>
    public SeatStatus Look()
    {
        if (verified is null && patience.Left <= 0) End(patience.Error);
        if (HasLapsed() && TimeLeft() <= 0)
            End(new(ErrorKind.Lapsed, $"The seat has lapsed. {error?.Message ?? "The license service did not answer in time."}", error));
        var state = ending is not null ? SeatState.Ended : verified is null ? SeatState.Waiting
            : HasLapsed() ? SeatState.Lapsed : error is null ? SeatState.Held : SeatState.Troubled;
        return new(state, ending is null ? Counted?.Position ?? 0 : 0, ending ?? error, verified?.Lease);
    }

    public void End(SeatleaseException why) => ending ??= why;

    public void RecordUse() => (lastUse, usedLately) = (clock.Now, true);

    /// <summary>Timers stop while a machine sleeps, so the loop never trusts one for more than a second.</summary>
    public double TimeToNextLook(bool requestInFlight) =>
        Math.Min(requestInFlight ? 1 : Math.Min(1, nextAt - clock.Now), verified is null ? patience.Left : TimeLeft());

    /// <summary>Returns the request that is due, if one is.</summary>
    public Step? Next()
    {
        if (ending is not null || clock.Now < nextAt) return null;
        // A lapsed lease is still renewed, because the service may count it, and refuse a checkout for its sake.
        if (Counted is not null && !moving)
        {
            // After a failure, the service may have acted on an older report whose answer was lost.
            if (error is null) usedLately = false;
            return new HeartbeatStep(Counted, Timing.Try(verified is null ? 0 : deadline - clock.Now), (long)(clock.Now - lastUse ?? 0));
        }
        // A lapsed seat has no time to queue, and a waiter first looks for a free seat at every service.
        var queue = wait && verified is null && !router.MayBeSeveral;
        Pending ??= new(features, queue, new(Except: Counted?.From, PassesOn: queue ? null : e => e.RefusesOnlyHere));
        return new CheckoutStep(Pending);
    }

    public void Succeeded(Step step, Grant grant)
    {
        if (step is CheckoutStep && Counted is not null) Abandoned.Enqueue(Counted);
        Settle(keep: grant);
        (Counted, failures, moving) = (grant, 0, false);
        if (grant.Lease is null)
        {
            error = new(ErrorKind.NoSeats, $"Every seat is taken, and this request is number {grant.Position} in the queue.");
            patience.Record(error);
            Pause(Timing.QueuePoll(grant.RetryAfter, grant.Deadline - clock.Now));
            return;
        }
        Pause(Timing.Renewal(grant.Deadline - clock.Now, scatter: step is CheckoutStep || error is not null));
        (verified, deadline, error) = (grant, grant.Deadline, null);
        if (clock.Now < deadline) lapsedAt = null; // A lease that ran out on its way here earns no new grace period.
    }

    public void Failed(Step step, SeatleaseException failure)
    {
        if (ending is not null) return;
        if (moving)
        {
            // Another service's refusal ends nothing. The first may come back, and a stopped
            // site's seats take a moment to return to the vendor.
            moving = false;
            if (!failure.IsTransient) Settle();
            Retry(failure.IsTransient && failure.RetryAfter > error!.RetryAfter ? failure : error!);
            return;
        }
        patience.Record(error = failure);
        if (failure.Kind is ErrorKind.LeaseIdle && lastUse is not null && !usedLately) End(failure);
        else if (failure.Kind is ErrorKind.LeaseLost or ErrorKind.LeaseIdle) StartAgain(step is HeartbeatStep ? 0 : Timing.MinPause);
        else if (step is HeartbeatStep heartbeat) HeartbeatFailed(heartbeat.Grant, failure);
        else CheckoutFailed(Pending!, failure);
    }

    private void HeartbeatFailed(Grant grant, SeatleaseException failure)
    {
        var givenUp = failure.IsStoppedSite || (failure.IsTransient && clock.Now >= grant.Deadline);
        if (givenUp && router.KnowsOtherThan(grant.From))
        {
            moving = verified is not null;
            if (moving) return;
            Abandoned.Enqueue(grant);
            StartAgain(0);
        }
        else if (failure.IsVendorsWord || (verified is null && failure.Kind is not ErrorKind.Unavailable)) End(failure);
        else Retry(failure);
    }

    private void CheckoutFailed(Checkout checkout, SeatleaseException failure)
    {
        // A bad token is worth a retry once a good one has shown that the built-in keys are right.
        if (failure.Kind is ErrorKind.Unavailable || (failure.IsTransient && verified is not null))
        {
            Retry(failure);
            if (checkout.Route.Only && failures >= QueueTries) Settle();
        }
        else if (!wait || verified is not null) End(failure);
        else if (failure is { IsFull: true, From: { } full } && !checkout.Wait)
        {
            // No service has a free seat, so the waiter joins the queue of the first that was full.
            StartAgain(0);
            Pending = new(features, wait: true, new(full, Only: true));
        }
        else if (failure.IsFull || (checkout.Route.Only && failure.RefusesOnlyHere && router.MayBeSeveral))
            StartAgain(Timing.AfterFull(failure.RetryAfter));
        else End(failure);
    }

    private void StartAgain(double pause)
    {
        Settle();
        (Counted, failures, deadline) = (null, 0, Math.Min(deadline, clock.Now));
        Pause(pause);
    }

    // The next checkout gets a new key, and whatever else this one was granted is given back.
    private void Settle(Grant? keep = null)
    {
        foreach (var grant in Pending?.Grants.Values.ToArray() ?? [])
        {
            var mayBeKept = grant.Id == keep?.Id && (grant.From.Name is null || keep.From.Is(grant.From));
            if (!mayBeKept) Abandoned.Enqueue(grant);
        }
        Pending = null;
    }

    private void Retry(SeatleaseException failure)
    {
        failures++;
        if (verified?.Lease is { Claims: var claims })
        {
            // A second of difference is allowed because iat and the lifetime are each rounded down.
            if (HasLapsed() && claims.LicenseExp - claims.Exp <= 1)
                End(new(ErrorKind.LicenseExpired, "The license has expired.", failure));
            if (HasLapsed() && claims.FeaturesExp - claims.Exp <= 1)
                End(new(ErrorKind.FeatureNotLicensed, "One of the seat's features has expired.", failure));
            var untilEnd = TimeLeft() + (HasLapsed() ? 0 : grace);
            Pause(Timing.Backoff(failures, failure.RetryAfter, TimeLeft(), verified.Lifetime, untilEnd));
        }
        else
        {
            var placeLeft = Counted?.Deadline - clock.Now is > 0 and var left ? left : double.PositiveInfinity;
            Pause(Timing.Backoff(failures, failure.RetryAfter, placeLeft, Counted?.Lifetime ?? double.PositiveInfinity));
        }
    }

    private void Pause(double seconds) => nextAt = clock.Now + seconds;

    private bool HasLapsed()
    {
        if (verified is not null && clock.Now >= deadline) lapsedAt ??= clock.Monotonic;
        return lapsedAt is not null;
    }

    // This is the time until the deadline or, once that has passed, until the end of the grace period.
    private double TimeLeft() => HasLapsed() ? lapsedAt!.Value + grace - clock.Monotonic : deadline - clock.Now;
}
