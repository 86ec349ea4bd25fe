package com.seatlease;

/** A charge, and the balance that it left. A duplicate is charged 0. */
public record Receipt(long charged, boolean duplicate, Balance balance) { }
