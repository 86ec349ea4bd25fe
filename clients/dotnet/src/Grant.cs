namespace Seatlease;

/// <summary>What a service counts for us: a lease, or else a place in its queue.</summary>
internal sealed record Grant(string Id, string Secret, Service From, IReadOnlyDictionary<string, int>? Features)
{
    public Lease? Lease { get; init; }
    public double Sent { get; init; }
    public double Lifetime { get; init; }
    public int Position { get; init; }
    public double RetryAfter { get; init; }

    public double Deadline => Sent + Lifetime;
    public string Path => $"/v1/leases/{Uri.EscapeDataString(Id)}";

    public override string ToString() => Id; // A record would print its secret.
}

/// <summary>All the tries of one checkout. They share a key, because one that seemed to fail may have taken a seat.</summary>
internal sealed class Checkout(IReadOnlyDictionary<string, int>? features, bool wait, Route route)
{
    public string Key { get; } = Api.NewRandom();
    public IReadOnlyDictionary<string, int>? Features => features;
    public bool Wait => wait;
    public Route Route => route;

    /// <summary>Whether a try may have been granted something that is not among <see cref="Grants"/>.</summary>
    public bool Unanswered { get; set; }

    /// <summary>What each address granted, even with a token that cannot be trusted.</summary>
    public Dictionary<Address, Grant> Grants { get; } = [];
}
