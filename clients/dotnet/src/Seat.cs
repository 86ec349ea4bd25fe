namespace Seatlease;

/// <summary>A seat, which renews its lease in the background until it is lost or disposed of. Any thread may use it.</summary>
public sealed class Seat : IAsyncDisposable, IDisposable
{
    private readonly object gate = new(); // It guards the plan and the reported status.
    private readonly Api api;
    private readonly SeatPlan plan;
    private readonly Action<SeatStatus> report;
    private readonly TaskCompletionSource granted = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly Task finished;
    private SeatStatus? reported;

    // Neither has a timer, so neither needs disposing of, and Ended stays usable for ever. They are
    // two so that an application's callback on the first cannot hold up the release.
    private readonly CancellationTokenSource ended = new(), stopping = new();

    private Seat(Api api, SeatPlan plan, Action<SeatStatus> report)
    {
        (this.api, this.plan, this.report) = (api, plan, report);
        finished = Task.Run(RunAsync);
    }

    /// <summary>Where the seat stands now, and why it has ended, if it has.</summary>
    public SeatStatus Status => Update();

    /// <summary>Whether the application may work, which is until the seat has ended, so through the grace period too.</summary>
    public bool IsHeld => Status.State is not SeatState.Ended;

    /// <summary>The latest lease, which may have run out.</summary>
    public Lease Lease => Status.Lease!;

    /// <summary>Is cancelled when the seat is lost or disposed of. <see cref="Status"/> then says why.</summary>
    public CancellationToken Ended => ended.Token;

    /// <summary>
    /// Says that someone is using the application now. From the first call on, an idle seat may be given to
    /// someone who waits. It makes no request, so it can be called at every keystroke.
    /// </summary>
    /// <returns>False if the seat has ended.</returns>
    public bool MarkInUse() => Update(plan.RecordUse).State is not SeatState.Ended;

    /// <summary>Ends the seat and releases its lease, within 4 seconds. If that fails, the lease lapses by itself.</summary>
    public ValueTask DisposeAsync()
    {
        Update(() => plan.End(new(ErrorKind.Closed, "The seat was closed.")));
        return new(finished);
    }

    /// <summary>Does what <see cref="DisposeAsync"/> does, and blocks meanwhile. It is safe on a UI thread.</summary>
    public void Dispose() => DisposeAsync().AsTask().GetAwaiter().GetResult();

    internal static async Task<Seat> AcquireAsync(Api api, SeatPlan plan, Action<SeatStatus> report, CancellationToken cancellation)
    {
        cancellation.ThrowIfCancellationRequested();
        var seat = new Seat(api, plan, report);
        try
        {
            await seat.granted.Task.WaitAsync(cancellation).ConfigureAwait(false);
            return seat.Status is { State: SeatState.Ended, Error: { } error } ? throw error : seat;
        }
        catch
        {
            await seat.DisposeAsync().ConfigureAwait(false);
            throw;
        }
    }

    // Every change to the plan goes through here, so that whoever notices a new status first makes it known.
    private SeatStatus Update(Action? change = null)
    {
        lock (gate)
        {
            change?.Invoke();
            var status = plan.Look();
            if (status.State is SeatState.Ended && !ended.IsCancellationRequested)
            {
                // Unlike Cancel, these run their callbacks on the thread pool, outside the lock.
                _ = ended.CancelAsync();
                _ = stopping.CancelAsync();
            }
            if (status is not { State: SeatState.Waiting, Error: null } && status.DiffersFrom(reported)) report(reported = status);
            if (status.State is not SeatState.Waiting) granted.TrySetResult();
            return status;
        }
    }

    // This makes one request at a time, and watches the clocks meanwhile.
    private async Task RunAsync()
    {
        var cleanup = new Cleanup(api);
        Task? request = null;
        while (IsHeld)
        {
            TimeSpan pause;
            lock (gate)
            {
                if (request is null or { IsCompleted: true }) request = plan.Next() is { } step ? Task.Run(() => SendAsync(step)) : null;
                while (plan.Abandoned.TryDequeue(out var grant)) cleanup.Abandon(grant);
                pause = Timing.Span(plan.TimeToNextLook(requestInFlight: request is not null));
            }
            var timer = Task.Delay(pause, stopping.Token);
            await Task.WhenAny(timer, request ?? timer).ConfigureAwait(false);
        }
        // The last request has been cancelled, but it may have been granted a lease first.
        if (request is not null) await request.ConfigureAwait(false);
        while (plan.Abandoned.TryDequeue(out var grant)) cleanup.Abandon(grant);
        await cleanup.FinishAsync(plan.Counted, plan.Pending).ConfigureAwait(false);
    }

    private async Task SendAsync(Step step)
    {
        try
        {
            var grant = await (step is HeartbeatStep beat
                ? api.HeartbeatAsync(beat.Grant, beat.Timeout, beat.IdleSeconds, stopping.Token)
                : api.CheckoutAsync(((CheckoutStep)step).Checkout, stopping.Token)).ConfigureAwait(false);
            Update(() => plan.Succeeded(step, grant));
        }
        catch (Exception e)
        {
            // Nobody would see an exception that left this task, so a surprise counts as a failed try.
            Update(() => plan.Failed(step, e as SeatleaseException ?? new(ErrorKind.Unavailable, $"The request failed: {e.Message}", e)));
        }
    }
}
