package com.seatlease;

/** A service that has answered at an address. Its name is empty if it is too old to send one. */
record Service(String address, String name, boolean isSite) {
    /** Says whether an answer came from this service. Its copies can differ in having a name, during an upgrade. */
    boolean gave(Service answerer) {
        if (answerer.name.isEmpty()) {
            return address.equals(answerer.address) || !isSite;
        }
        return name.isEmpty() ? address.equals(answerer.address) : name.equals(answerer.name);
    }
}
