package com.seatlease;

/** What a service counts for a seat. A place in the queue is a lease with a position, and without a token. */
record Lease(String id, String secret, Service service, Token token, int position, long retryAfter, long lifetime, long deadline) {
    String path() {
        return "/v1/leases/" + Text.escape(id);
    }

    @Override
    public String toString() {
        return "Lease[" + id + "]";
    }
}
