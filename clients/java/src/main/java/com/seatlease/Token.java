package com.seatlease;

import com.seatlease.SeatleaseException.Kind;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A token's payload. Its times are seconds on the server's clock, and 0 where they are left out. */
record Token(String sub, String aud, String license, String holder, List<String> entitlements, long iat, long exp, String nonce,
        long licenseExp, Map<String, Integer> features, long featuresExp, String maintenanceUntil, boolean borrowed, String site) {
    Token {
        entitlements = entitlements == null ? List.of() : List.copyOf(entitlements);
        features = orDefault(features);
    }

    /** To name no features is to draw one of the license's own seats. */
    static Map<String, Integer> orDefault(Map<String, Integer> features) {
        return features == null || features.isEmpty() ? Map.of("default", 1) : Map.copyOf(features);
    }

    long lifetime() {
        return Math.multiplyExact(Math.subtractExact(exp, iat), 1000);
    }

    Claims claims() {
        return new Claims(sub, license, holder, Set.copyOf(entitlements), features,
                Optional.of(licenseExp).filter(end -> end != 0).map(Instant::ofEpochSecond),
                Optional.ofNullable(maintenanceUntil).map(LocalDate::parse), Optional.ofNullable(site));
    }

    /** Returns the refusal that is certain once this token has run out, or null. */
    SeatleaseException expiry() {
        if (licenseExp != 0 && licenseExp - exp <= 1) {
            return new SeatleaseException(Kind.LICENSE_EXPIRED, "the license has expired");
        }
        return featuresExp != 0 && featuresExp - exp <= 1
                ? new SeatleaseException(Kind.FEATURE_NOT_LICENSED, "one of the seat's features has expired") : null;
    }
}
