using System.Collections.ObjectModel;
using System.Globalization;
using System.Text;

namespace Seatlease;

/// <summary>Takes input as people type it.</summary>
internal static class Input
{
    private const string Base32 = "0123456789abcdefghjkmnpqrstvwxyz";

    private static readonly ReadOnlyDictionary<string, int> OwnSeat = new(new Dictionary<string, int> { ["default"] = 1 });

    /// <summary>Returns null if the text cannot be a license key.</summary>
    public static string? CleanKey(string typed)
    {
        var key = string.Concat(typed.EnumerateRunes().Where(rune => !IsFiller(rune))).ToLowerInvariant()
            .Replace('o', '0').Replace('i', '1').Replace('l', '1');
        return key.Length > 0 && key.All(Base32.Contains) ? key : null;
    }

    // The four code points are dashes and minus signs that Unicode files under other categories.
    private static bool IsFiller(Rune rune) => Rune.IsWhiteSpace(rune) || rune.Value is 0x2053 or 0x207B or 0x208B or 0x2212
        || Rune.GetUnicodeCategory(rune) is UnicodeCategory.DashPunctuation or UnicodeCategory.Format;

    public static string CleanAddress(string? typed)
    {
        var address = (typed ?? "").Trim().TrimEnd('/');
        // Neither message shows what comes before an @, which may be a password.
        if (!Uri.TryCreate(address, UriKind.Absolute, out var url) || url.Scheme is not ("http" or "https"))
            throw new ArgumentException($"The address \"{address.Split('@')[^1]}\" is not a URL that starts with https:// or http://.");
        if (url.UserInfo + url.Query + url.Fragment != "")
            throw new ArgumentException($"The address of {url.Host} must have no user, query or fragment.");
        return address;
    }

    /// <summary>Returns null if no feature is named.</summary>
    public static Dictionary<string, int>? CleanFeatures(IReadOnlyDictionary<string, int>? typed)
    {
        if (typed is not { Count: > 0 }) return null;
        Dictionary<string, int> features = [];
        foreach (var (name, seats) in typed)
        {
            if (seats < 1)
                throw new SeatleaseException(ErrorKind.InvalidRequest,
                    $"Features asks for {seats} seats of \"{name}\". Leave out a feature that is not needed.");
            if (!features.TryAdd(name.Trim().ToLowerInvariant(), seats))
                throw new SeatleaseException(ErrorKind.InvalidRequest, $"Features names \"{name}\" twice. Letter case makes no difference.");
        }
        return features;
    }

    /// <summary>Spells out that no features means one of the license's own seats.</summary>
    public static IReadOnlyDictionary<string, int> OrDefault(IReadOnlyDictionary<string, int>? features) =>
        features is { Count: > 0 } ? features : OwnSeat;

    public static bool FitsHeader(string text) => text.All(c => c is >= ' ' and <= '~');
}
