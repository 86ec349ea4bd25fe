/* What the C and the Go halves of the library share. It is not installed. */
#ifndef SEATLEASE_INTERNAL_H
#define SEATLEASE_INTERNAL_H

#include "seatlease.h"

/* Each of these wraps a cgo.Handle, because C must not keep a pointer to Go's memory. */
struct seatlease_client {
    uintptr_t handle;
};
struct seatlease_seat {
    uintptr_t handle;
};
struct seatlease_cancel {
    uintptr_t handle;
};

/* Returns zeroed memory. Without an owner it starts a result, and with one it is freed together
 * with that result. */
void *sl_alloc(void *owner, size_t size);

/* Calls the application's callback, and frees the status. */
typedef void (*sl_callback)(const seatlease_status *status, void *user_data);
void sl_deliver(uintptr_t client, sl_callback on_change, seatlease_status *status, uintptr_t user_data);

#endif
