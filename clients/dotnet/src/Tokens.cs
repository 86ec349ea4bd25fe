using System.Security.Cryptography;
using System.Text;

namespace Seatlease;

/// <summary>Verifies tokens against the vendor's keys, which are built into the application.</summary>
internal sealed class Verifier
{
    private const long ClockTolerance = 26 * 3600;

    private readonly Dictionary<string, ECParameters> keys = [];
    private readonly string product;
    private readonly DateOnly? buildDate;
    private readonly Clock clock;

    public Verifier(string pem, string product, DateOnly? buildDate, Clock clock)
    {
        (this.product, this.buildDate, this.clock) = (product, buildDate, clock);
        var rest = pem.Replace('\uFEFF', '\n');
        for (; PemEncoding.TryFind(rest, out var block); rest = rest[block.Location.End..])
        {
            var key = ReadKey(rest[block.Label], rest[block.Base64Data]);
            keys[Thumbprint(key)] = key;
            pem = pem.Replace(rest[block.Location], "", StringComparison.Ordinal);
        }
        // The search skips a damaged block, which would then be missed only when its key began to sign.
        if (keys.Count == 0 || pem.Contains("-BEGIN ") || pem.Contains("-END "))
            throw new ArgumentException("PublicKeys is empty or has a damaged block. It must be the output of `seatlease keys --pem`.");
    }

    public string[] KeyIds => [.. keys.Keys];

    /// <summary>Accepts a token only if it was signed for this lease, these features and this request.</summary>
    public Lease Verify(string token, string leaseId, string nonce, IReadOnlyDictionary<string, int>? features)
    {
        var jws = Jws.Parse(token);
        var header = Wire.Read<TokenHeader>(jws.Header);
        Require(header?.Alg == "ES256", "it is not signed with ES256");
        var certificate = header!.Certificate is null ? null : ReadCertificate(header.Certificate);
        var key = certificate is null ? BuiltInKey(header.Kid) : SiteKey(certificate.Key);
        Require(header.Kid == Thumbprint(key), "its certificate is for another site's key");
        Require(jws.IsSignedBy(key), "its signature is wrong");

        var claims = Wire.Read<Claims>(jws.Payload) ?? throw Invalid("its claims cannot be read");
        Require(claims.Aud == product, $"it is for the product \"{claims.Aud}\"");
        Require(claims.Sub == leaseId, "it is for another lease");
        Require(claims.Nonce == nonce, "it answers another request");
        Require(Input.OrDefault(claims.Features).ToHashSet().SetEquals(Input.OrDefault(features)), "it grants other features than were asked for");
        Require(claims.Site == certificate?.Site, "it has no certificate for its site");
        if (certificate is not null) CheckWithin(certificate, claims);
        if (claims.MaintenanceUntil < buildDate)
            throw new SeatleaseException(ErrorKind.MaintenanceExpired, $"The license covers builds until {claims.MaintenanceUntil:O}, and this one is from {buildDate:O}.");
        return new(token, claims);
    }

    private Certificate ReadCertificate(string compact)
    {
        var jws = Jws.Parse(compact);
        var header = Encoding.UTF8.GetString(jws.Header);
        var signer = keys.Keys.FirstOrDefault(id => header == $$"""{"alg":"ES256","kid":"seatlease-certificate:{{id}}","typ":"seatlease-certificate"}""");
        Require(signer is not null && jws.IsSignedBy(keys[signer]), "its site's certificate is not signed by a built-in key");
        return Wire.Read<CertificatePayload>(jws.Payload)?.Certificate is { Site: not null, Key: not null, License: not null } certificate
            ? certificate : throw Invalid("its site's certificate cannot be read");
    }

    private void CheckWithin(Certificate site, Claims claims)
    {
        static void Allowed(bool within, string what) => Require(within, $"its site's certificate does not allow {what}");
        var terms = site.License;
        Allowed(claims.License == terms.Id && claims.Aud.Trim() == terms.Product?.Trim(), "this license or product");
        Allowed(!terms.Suspended, "a seat of a suspended license");
        Allowed(!(claims.Entitlements ?? []).Except(terms.Entitlements ?? []).Any(), "these entitlements");
        Allowed(claims.LicenseExp == terms.ExpiresAt && claims.MaintenanceUntil == terms.MaintenanceUntil, "another end of the license or its maintenance");
        Allowed(claims.Exp <= site.EndsAt && claims.Iat >= (site.IssuedAtMs / 1000) - ClockTolerance, "a lease at that time");
        Allowed(claims.Exp >= claims.Iat && claims.Exp - claims.Iat <= (claims.Borrowed ? terms.MaxBorrowSeconds : terms.TtlSeconds), "a lease of that length");
        foreach (var (name, seats) in Input.OrDefault(claims.Features))
            Allowed(terms.Features?.GetValueOrDefault(name) is { } share && seats >= 1 && seats <= share.Seats && !(claims.Exp > share.ExpiresAt), $"so much of \"{name}\"");

        // Such a site would have stopped by itself, unless its clock was set back.
        if (clock.Wall.ToUnixTimeSeconds() - site.EndsAt > ClockTolerance)
            throw Invalid($"its site's certificate ended at {DateTimeOffset.FromUnixTimeSeconds(site.EndsAt):s}Z, and this machine's clock says {clock.Wall:s}Z");
    }

    private ECParameters BuiltInKey(string? id) => keys.TryGetValue(id ?? "", out var key) ? key : throw Invalid("its key is not one of PublicKeys");

    private static ECParameters SiteKey(Jwk key) => key is { Kty: "EC", Crv: "P-256", X: { Length: 43 } x, Y: { Length: 43 } y }
        ? new() { Curve = ECCurve.NamedCurves.nistP256, Q = new() { X = Decode(x), Y = Decode(y) } }
        : throw Invalid("its site's key is not a P-256 key");

    private static ECParameters ReadKey(string label, string base64)
    {
        if (label != "PUBLIC KEY") throw new ArgumentException($"PublicKeys has a block of the type {label}, and only PUBLIC KEY belongs there.");
        try
        {
            using var ecdsa = ECDsa.Create();
            ecdsa.ImportSubjectPublicKeyInfo(Convert.FromBase64String(base64), out _);
            var key = ecdsa.ExportParameters(includePrivateParameters: false);
            return key.Curve.Oid?.Value == ECCurve.NamedCurves.nistP256.Oid.Value ? key : throw new CryptographicException("It is on another curve.");
        }
        catch (CryptographicException e)
        {
            throw new ArgumentException($"PublicKeys has a block that is not a P-256 key. {e.Message}", e);
        }
    }

    private static string Thumbprint(ECParameters key) =>
        Encode(SHA256.HashData(Encoding.ASCII.GetBytes($$"""{"crv":"P-256","kty":"EC","x":"{{Encode(key.Q.X!)}}","y":"{{Encode(key.Q.Y!)}}"}""")));

    // .NET 8 has no Base64Url.
    internal static string Encode(byte[] bytes) => Convert.ToBase64String(bytes).TrimEnd('=').Replace('+', '-').Replace('/', '_');

    private static byte[] Decode(string text)
    {
        var bytes = new byte[text.Length];
        var padded = text.Replace('-', '+').Replace('_', '/').PadRight((text.Length + 3) / 4 * 4, '=');
        return Convert.TryFromBase64String(padded, bytes, out var length) ? bytes[..length] : throw Invalid("it is not base64url");
    }

    private static void Require(bool holds, string otherwise)
    {
        if (!holds) throw Invalid(otherwise);
    }

    internal static SeatleaseException Invalid(string why) => new(ErrorKind.InvalidToken, $"The lease's token cannot be trusted: {why}.");

    private sealed record Jws(byte[] Header, byte[] Payload, byte[] Signature, byte[] Signed)
    {
        public static Jws Parse(string compact) => compact.Split('.') is [var header, var payload, var signature]
            ? new(Decode(header), Decode(payload), Decode(signature), Encoding.UTF8.GetBytes($"{header}.{payload}"))
            : throw Invalid("it is not a JWS");

        public bool IsSignedBy(ECParameters key)
        {
            try
            {
                using var ecdsa = ECDsa.Create(key);
                return ecdsa.VerifyData(Signed, Signature, HashAlgorithmName.SHA256, DSASignatureFormat.IeeeP1363FixedFieldConcatenation);
            }
            catch (CryptographicException)
            {
                return false; // A site's key may be no point on the curve.
            }
        }
    }
}
