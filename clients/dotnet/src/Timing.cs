namespace Seatlease;

// Inside the library, every moment and every span of time is a number of seconds.

/// <summary>
/// Measures elapsed time, sleep included. The monotonic clock can stop while a laptop sleeps, and the
/// wall clock can be set back, so this follows the first and adds every forward jump of the second.
/// </summary>
internal sealed class Clock(TimeProvider time)
{
    // The clocks are read one after the other, so a smaller difference is only noise.
    private const double Tolerance = 0.05;

    private readonly object gate = new();
    private readonly long started = time.GetTimestamp();
    private double? lastOffset;
    private double jumped;

    public DateTimeOffset Wall => time.GetUtcNow();

    public double Monotonic => time.GetElapsedTime(started).TotalSeconds;

    public double Now
    {
        get
        {
            lock (gate)
            {
                double monotonic, offset;
                do
                {
                    // If this thread is held up between the two clocks, that would pass for a jump, so it reads them again.
                    monotonic = Monotonic;
                    offset = (Wall - DateTimeOffset.UnixEpoch).TotalSeconds - monotonic;
                }
                while (Monotonic - monotonic > Tolerance / 2);
                if (offset - lastOffset is > Tolerance and var jump) jumped += jump;
                lastOffset = offset;
                return monotonic + jumped;
            }
        }
    }
}

/// <summary>How long to wait for an answer, and before the next request.</summary>
internal static class Timing
{
    public const double MinPause = 0.2, TryTimeout = 10, FailoverTimeout = 3, ReleaseTimeout = 4;

    public static TimeSpan Span(double seconds) => TimeSpan.FromMilliseconds(Math.Ceiling(Math.Max(0, seconds) * 1000));

    /// <summary>Leaves time for more tries before the lease's deadline.</summary>
    public static double Try(double leaseLeft) => leaseLeft > 0 ? Math.Clamp(leaseLeft / 3, 1, TryTimeout) : TryTimeout;

    /// <summary>Scattering keeps clients that started or recovered together from renewing together.</summary>
    public static double Renewal(double left, bool scatter) =>
        Math.Max(MinPause, left / 3 * Between(scatter ? 0.1 : 0.9, scatter ? 1 : 1.1));

    public static double QueuePoll(double retryAfter, double left) =>
        Math.Max(MinPause, Math.Min(Math.Max(retryAfter, 1) * Between(1, 1.2), left / 2));

    public static double AfterFull(double retryAfter) => Math.Max(retryAfter, 1) * Between(1, 1.5);

    /// <summary>Backs off after some failures in a row, but not for so long that a seat or a place is lost.</summary>
    public static double Backoff(int failures, double retryAfter,
        double left = double.PositiveInfinity, double lifetime = double.PositiveInfinity, double untilEnd = double.PositiveInfinity)
    {
        var pause = 1 + Between(0, Math.Min(30, Math.Pow(2, failures)));
        pause = Math.Min(pause, Math.Min(left * Between(1 / 6.0, 1 / 3.0), lifetime * 2 / 3));
        var whole = retryAfter + Math.Max(MinPause, pause);
        return whole < untilEnd ? whole : Math.Max(MinPause, untilEnd * 2 / 3);
    }

    private static double Between(double low, double high) => low + (Random.Shared.NextDouble() * (high - low));
}

/// <summary>The time limit of an acquire or a charge.</summary>
internal sealed class Patience
{
    private const double Usual = 10, WhenBusy = 120;

    private readonly Clock clock;
    private readonly double began;
    private readonly double? limit;
    private double usualLimit = double.PositiveInfinity;
    private SeatleaseException? latest;

    public Patience(Clock clock, TimeSpan? timeout)
    {
        if (timeout <= TimeSpan.Zero && timeout != Timeout.InfiniteTimeSpan)
            throw new ArgumentOutOfRangeException(nameof(timeout), timeout, "Timeout must be more than zero, or infinite.");
        (this.clock, began) = (clock, clock.Monotonic);
        limit = timeout == Timeout.InfiniteTimeSpan ? double.PositiveInfinity : timeout?.TotalSeconds;
    }

    public double Left => began + (limit ?? usualLimit) - clock.Monotonic;

    public SeatleaseException Error => latest ?? new(ErrorKind.Unavailable, $"The license service gave no answer within {limit} s.");

    // The usual limit applies only from the first failure on, so that every address gets its try.
    public void Record(SeatleaseException error)
    {
        latest = error;
        if (usualLimit != WhenBusy) usualLimit = error.IsOverload ? WhenBusy : Usual;
    }
}
