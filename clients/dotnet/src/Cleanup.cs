namespace Seatlease;

/// <summary>Gives back what a seat no longer needs. It never fails, because a lease that is not released lapses by itself.</summary>
internal sealed class Cleanup(Api api)
{
    private readonly List<Task> releases = [];

    /// <summary>Releases in the background, since that lease's service is probably down.</summary>
    public void Abandon(Grant grant)
    {
        releases.RemoveAll(release => release.IsCompleted);
        Start(limit => TryTwiceAsync(() => api.ReleaseAsync(grant, onlyThere: true, limit), limit));
    }

    public Task FinishAsync(Grant? counted, Checkout? pending)
    {
        if (counted is not null) Start(limit => ReleaseAsync(counted, limit));
        if (pending is not null) Start(limit => UndoAsync(pending, limit));
        return Task.WhenAll(releases);
    }

    private async Task UndoAsync(Checkout checkout, CancellationToken limit)
    {
        // Repeating a checkout whose answer was lost is the only way to learn which lease to release.
        if (checkout is { Unanswered: true, Grants.Count: 0 })
            await TryTwiceAsync(() => api.CheckoutAsync(checkout, limit), limit).ConfigureAwait(false);
        await Task.WhenAll(checkout.Grants.Values.Select(grant => ReleaseAsync(grant, limit))).ConfigureAwait(false);
    }

    private Task ReleaseAsync(Grant grant, CancellationToken limit) =>
        TryTwiceAsync(() => api.ReleaseAsync(grant, onlyThere: false, limit), limit);

    private void Start(Func<CancellationToken, Task> work) => releases.Add(Task.Run(async () =>
    {
        using var limit = new CancellationTokenSource(Timing.Span(Timing.ReleaseTimeout));
        await work(limit.Token).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
    }));

    private static async Task TryTwiceAsync(Func<Task> call, CancellationToken limit)
    {
        var first = call();
        await first.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        if (first.Exception?.InnerException is not SeatleaseException { Kind: ErrorKind.Unavailable } error) return;
        // A longer Retry-After would use up all the time that there is.
        await Task.Delay(Timing.Span(Math.Clamp(error.RetryAfter, Timing.MinPause, 1)), limit).ConfigureAwait(false);
        await call().ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
    }
}
