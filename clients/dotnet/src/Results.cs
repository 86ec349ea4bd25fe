namespace Seatlease;

/// <summary>The stages of a seat's life.</summary>
public enum SeatState
{
    /// <summary>There is no lease yet.</summary>
    Waiting,
    /// <summary>All is well.</summary>
    Held,
    /// <summary>Heartbeats fail, but the lease still runs.</summary>
    Troubled,
    /// <summary>The lease has run out, and the grace period runs.</summary>
    Lapsed,
    /// <summary>The seat is lost or closed, for good.</summary>
    Ended,
}

/// <summary>Where a seat stood at one moment.</summary>
public sealed class SeatStatus
{
    internal SeatStatus(SeatState state, int position, SeatleaseException? error, Lease? lease) =>
        (State, Position, Error, Lease) = (state, position, error, lease);

    /// <summary>The seat's state.</summary>
    public SeatState State { get; }
    /// <summary>The place in the queue, where 1 is next, or 0 outside it.</summary>
    public int Position { get; }
    /// <summary>Why the seat has ended, or else the latest request's error.</summary>
    public SeatleaseException? Error { get; }
    /// <summary>The latest lease, if there has been one.</summary>
    public Lease? Lease { get; }

    /// <summary>Describes the status for a log.</summary>
    public override string ToString() => Error is null ? $"{State}" : $"{State}: {Error.Message}";

    internal bool DiffersFrom(SeatStatus? old) => State != old?.State || Position != old.Position
        || !(Lease?.Entitlements ?? []).SequenceEqual(old.Lease?.Entitlements ?? [])
        || (State is SeatState.Waiting && Error?.Kind != old.Error?.Kind);
}

/// <summary>The verified claims of a lease.</summary>
public sealed class Lease
{
    internal Lease(string token, Claims claims) => (Token, Claims) = (token, claims);

    internal Claims Claims { get; }

    /// <summary>The signed JWT, for a server of your own that wants to verify it again.</summary>
    public string Token { get; }
    /// <summary>The lease's id, which is safe to show.</summary>
    public string Id => Claims.Sub;
    /// <summary>The license's id, which is safe to show.</summary>
    public string LicenseId => Claims.License;
    /// <summary>The name that teammates see.</summary>
    public string Holder => Claims.Holder;
    /// <summary>What the license included when the lease was signed.</summary>
    public IReadOnlyList<string> Entitlements => Claims.Entitlements ?? [];
    /// <summary>The seats that are drawn, by feature. The license's own are "default".</summary>
    public IReadOnlyDictionary<string, int> Features => Input.OrDefault(Claims.Features);
    /// <summary>The customer's own server that granted the lease, if one did.</summary>
    public string? Site => Claims.Site;
    /// <summary>When the license ends, if it does.</summary>
    public DateTimeOffset? LicenseExpiresAt => Claims.LicenseExp is { } end ? DateTimeOffset.FromUnixTimeSeconds(end) : null;
    /// <summary>The last build date that the license covers, if there is one.</summary>
    public DateOnly? MaintenanceUntil => Claims.MaintenanceUntil;
}

/// <summary>A license as the team that shares it sees it. Its figures are of the license's own seats.</summary>
public sealed class Pool
{
    internal Pool(PoolPage page, IReadOnlyList<Teammate> holders, IReadOnlyList<Teammate> waiters) =>
        (Seats, Used, Waiting, Holders, Waiters, Features) = (page.Seats, page.Used, page.Waiting, holders, waiters, page.Features ?? []);

    /// <summary>How many seats there are.</summary>
    public int Seats { get; }
    /// <summary>How many of them are taken.</summary>
    public int Used { get; }
    /// <summary>How many requests wait.</summary>
    public int Waiting { get; }
    /// <summary>The same figures for each feature.</summary>
    public IReadOnlyDictionary<string, FeatureUse> Features { get; }
    /// <summary>Who holds a lease, oldest first.</summary>
    public IReadOnlyList<Teammate> Holders { get; }
    /// <summary>The first 100 in the queue, in order.</summary>
    public IReadOnlyList<Teammate> Waiters { get; }
}

/// <summary>How many seats a feature has, how many are taken, and how many requests wait.</summary>
public sealed record FeatureUse(int Seats, int Used, int Waiting);

/// <summary>Someone who holds seats or waits for them. The name is their own claim, so show it as plain text.</summary>
public sealed record Teammate(string Name, DateTimeOffset Since, IReadOnlyDictionary<string, int> Features);

/// <summary>A meter's credits. The daily ones are spent first.</summary>
public sealed record Balance(long Daily, long Subscription, long Available);

/// <summary>A charge, which is 0 for a duplicate, and the balance that it left.</summary>
public sealed record Receipt(long Charged, bool Duplicate, Balance Balance);
