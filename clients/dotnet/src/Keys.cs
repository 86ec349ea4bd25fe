using System.Security.Cryptography;
using System.Text;

namespace Seatlease;

/// <summary>Reads P-256 public keys.</summary>
internal static class Keys
{
    /// <summary>Returns the keys by their ids.</summary>
    public static Dictionary<string, ECParameters> FromPem(string pem)
    {
        Dictionary<string, ECParameters> keys = [];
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
        return keys;
    }

    /// <summary>Returns a key's id, as RFC 7638 defines it.</summary>
    public static string Thumbprint(ECParameters key) => Jws.Encode(SHA256.HashData(Encoding.ASCII.GetBytes(
        $$"""{"crv":"P-256","kty":"EC","x":"{{Jws.Encode(key.Q.X!)}}","y":"{{Jws.Encode(key.Q.Y!)}}"}""")));

    public static ECParameters FromJwk(Jwk key) => key is { Kty: "EC", Crv: "P-256", X: { Length: 43 } x, Y: { Length: 43 } y }
        ? new() { Curve = ECCurve.NamedCurves.nistP256, Q = new() { X = Jws.Decode(x), Y = Jws.Decode(y) } }
        : throw Verifier.Invalid("its site's key is not a P-256 key");

    private static ECParameters ReadKey(string label, string base64)
    {
        if (label != "PUBLIC KEY")
            throw new ArgumentException($"PublicKeys has a block of the type {label}, and only PUBLIC KEY belongs there.");
        try
        {
            using var ecdsa = ECDsa.Create();
            ecdsa.ImportSubjectPublicKeyInfo(Convert.FromBase64String(base64), out _);
            var key = ecdsa.ExportParameters(includePrivateParameters: false);
            return key.Curve.Oid?.Value == ECCurve.NamedCurves.nistP256.Oid.Value ? key
                : throw new CryptographicException("It is on another curve.");
        }
        catch (CryptographicException e)
        {
            throw new ArgumentException($"PublicKeys has a block that is not a P-256 key. {e.Message}", e);
        }
    }
}
