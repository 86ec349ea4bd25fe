#include <seatlease.h>
#include <stdio.h>
#include <stdlib.h>

#include "public_keys.h" /* defines PUBLIC_KEYS, from `seatlease keys --pem` */

int main(void) {
    seatlease_options options = {.size = sizeof options, .public_keys = PUBLIC_KEYS, .product = "editor",
                                 .urls = getenv("SEATLEASE_URL"), .key = getenv("SEATLEASE_KEY")};
    seatlease_client *client = NULL;
    seatlease_seat *seat = NULL;
    seatlease_error *error = NULL;
    if (seatlease_client_new(&options, &client, &error) || seatlease_acquire(client, NULL, NULL, &seat, &error)) {
        fprintf(stderr, "%s\n", error->message);
    }
    while (seatlease_seat_held(seat) && getchar() != EOF) { /* Do the licensed work here. */ }

    int failed = error != NULL;
    seatlease_error_free(error);
    seatlease_seat_free(seat); /* This gives the seat back. */
    seatlease_client_free(client);
    return failed;
}
