using System.Security.Cryptography;
using System.Text;

namespace Seatlease;

/// <summary>A token or a certificate, in the compact form of a JSON Web Signature.</summary>
internal sealed record Jws(byte[] Header, byte[] Payload, byte[] Signature, byte[] Signed)
{
    public static Jws Parse(string compact) => compact.Split('.') is [var header, var payload, var signature]
        ? new(Decode(header), Decode(payload), Decode(signature), Encoding.UTF8.GetBytes($"{header}.{payload}"))
        : throw Verifier.Invalid("it is not a JWS");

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

    // .NET 8 has no Base64Url.
    public static string Encode(byte[] bytes) => Convert.ToBase64String(bytes).TrimEnd('=').Replace('+', '-').Replace('/', '_');

    public static byte[] Decode(string text)
    {
        var bytes = new byte[text.Length];
        var padded = text.Replace('-', '+').Replace('_', '/').PadRight((text.Length + 3) / 4 * 4, '=');
        return Convert.TryFromBase64String(padded, bytes, out var length) ? bytes[..length] : throw Verifier.Invalid("it is not base64url");
    }
}
