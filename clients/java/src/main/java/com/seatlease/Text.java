package com.seatlease;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import com.google.gson.Strictness;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.UUID;

/** Reads what people type, and what services send. */
final class Text {
    static final Gson JSON = new GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .setStrictness(Strictness.STRICT).create();

    private Text() { }

    /** Returns null unless the text is JSON of this type. */
    static <T> T parse(String json, Class<T> type) {
        try {
            return JSON.fromJson(json, type);
        } catch (JsonParseException | NumberFormatException e) {
            return null;
        }
    }

    /** Returns null if what was typed cannot be a license key. */
    static String cleanKey(String typed) {
        String key = typed
                .replaceAll("[\\p{IsWhite_Space}\\p{Pd}\\p{Cf}\\p{Cc}\\u2053\\u207b\\u208b\\u2212\\u034f\\u3164\\ufe00-\\ufe0f]", "")
                .toLowerCase(Locale.ROOT).replace('o', '0').replace('i', '1').replace('l', '1');
        return key.matches("[0-9a-tv-z]+") ? key : null;
    }

    static String cleanAddress(String typed) {
        String address = trim(typed).replaceAll("/+$", "");
        String withoutPassword = typed.replaceFirst("(?s).*@", "...@");
        require(address.matches("(?i)https?://[^@?#]+") && URI.create(address).getHost() != null && URI.create(address).getPort() < 65536,
                "the address \"" + withoutPassword + "\" must be https:// or http:// and a host, with no user or query");
        return address;
    }

    /** Unlike {@link String#strip}, this also drops the no-break spaces that come with pasted text. */
    static String trim(String typed) {
        return typed.replaceAll("^\\p{IsWhite_Space}+|\\p{IsWhite_Space}+$", "");
    }

    static String escape(String partOfUrl) {
        return URLEncoder.encode(partOfUrl, StandardCharsets.UTF_8).replace("+", "%20");
    }

    static String random() {
        return UUID.randomUUID().toString();
    }

    static boolean isPresent(String text) {
        return text != null && !text.isEmpty();
    }

    /** Java would send half of a surrogate pair as "?", and so make two different names one. */
    static String wellFormed(String text, String what) {
        require(text == null || StandardCharsets.UTF_8.newEncoder().canEncode(text), what + " is not valid Unicode");
        return text;
    }

    static void require(boolean condition, String complaint) {
        if (!condition) {
            throw new IllegalArgumentException(complaint);
        }
    }
}
