package com.seatlease;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.net.URI;
import java.net.http.HttpHeaders;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class InputTest {
    static final String PEM = """
            -----BEGIN PUBLIC KEY-----
            MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEp6G1iTWBc9EmPyAn1QyZBbGWtk4S
            fa5abFQDo0Z6PuezT98CzqrpeSxj9r7mhACK8xnGxhVhGkTQYyH5g8eXmQ==
            -----END PUBLIC KEY-----
            """;

    @Test
    void aKeyIsTakenAsPeopleTypeIt() {
        assertEquals("ab011c", Text.cleanKey("\ufeff AB\u2013O\u00a0I-l\u200bc\r\n"));
        assertEquals("ab", Text.cleanKey("a\u2053\u207b\u208b\u2212b"));
        assertNull(Text.cleanKey(" - "));
        assertNull(Text.cleanKey("abu"));
    }

    @Test
    void anAddressIsTrimmedOrRefused() {
        assertEquals("https://example.com/seats", Text.cleanAddress(" https://example.com/seats/\n"));
        for (String bad : List.of("", "example.com", "ftp://example.com", "https://example.com:99999", "https://example.com?a")) {
            assertThrows(IllegalArgumentException.class, () -> Text.cleanAddress(bad), bad);
        }
    }

    @Test
    void featureNamesAreCleanedBeforeTheyAreCompared() {
        AcquireOptions options = new AcquireOptions().feature(" Solver ", 2);
        assertEquals(Map.of("solver", 2), options.features);
        assertThrows(IllegalArgumentException.class, () -> options.feature("solver", 1));
    }

    @Test
    void pemMayBeReformattedButNotDamaged() {
        assertEquals(Keys.fromPem(PEM), Keys.fromPem("\ufeff" + PEM.indent(4).replace("\n", "\r\n")));
        assertThrows(IllegalArgumentException.class, () -> Keys.fromPem(PEM + PEM.substring(0, 60)));
        assertThrows(IllegalArgumentException.class, () -> Keys.fromPem(PEM + PEM.replace("MFkw", "MF")));
    }

    @Test
    void retryAfterCountsFromTheAnswersDateUpToFiveMinutes() {
        assertEquals(20_000, retryAfter("Mon, 01 Jan 2001 00:00:20 GMT"));
        assertEquals(300_000, retryAfter("86400"));
        assertEquals(0, retryAfter("soon"));
    }

    @Test
    void noProxyCoversSubdomainsOnly() {
        Map<String, String> environment = Map.of("https_proxy", "proxy.example:3128", "NO_PROXY", "other.example, example.com");
        assertNull(Proxies.fromEnvironment(URI.create("https://licenses.example.com"), environment));
        assertEquals(URI.create("http://proxy.example:3128"), Proxies.fromEnvironment(URI.create("https://myexample.com"), environment));
    }

    @Test
    void printingShowsNoSecret() {
        SeatleaseClient client = SeatleaseClient.builder().addresses("https://example.com").publicKeys(PEM).product("editor")
                .licenseKey("5ecret").build();
        Exception refusal = assertThrows(IllegalArgumentException.class, () -> Text.cleanAddress("https://ada:5ecret/5ecret@example.com"));
        for (Object printed : List.of(client, refusal, new Lease("id", "5ecret", null, null, 0, 0, 0, 0))) {
            assertFalse(printed.toString().contains("5ecret"), printed.toString());
        }
    }

    private static long retryAfter(String value) {
        Map<String, List<String>> headers = Map.of("Retry-After", List.of(value), "Date", List.of("Mon, 01 Jan 2001 00:00:00 GMT"));
        return Http.retryAfter(HttpHeaders.of(headers, (name, text) -> true));
    }
}
