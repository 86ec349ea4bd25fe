package com.seatlease;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A license as its team sees it. The figures are of its own seats. Holders come oldest first, and the first 100 waiters in order. */
public record Pool(int seats, int used, int waiting, Map<String, Feature> features, List<Member> holders, List<Member> waiters) {
    /** The figures of one feature. */
    public record Feature(int seats, int used, int waiting) { }

    /** Someone who holds or waits. The name is that person's own claim, so show it as plain text. */
    public record Member(String name, Instant since, Map<String, Integer> features) { }
}
