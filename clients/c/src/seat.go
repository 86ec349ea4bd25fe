//go:build cgo && unix

package main

// #include "internal.h"
import "C"

import (
	"context"
	"errors"
	"runtime/cgo"

	"github.com/seatlease/seatlease/pkg/client"
)

//export goAcquire
func goAcquire(handle C.uintptr_t, wait C.bool, call *C.seatlease_call, out **C.seatlease_seat) *C.seatlease_error {
	c := valueOf[*cClient](handle)
	acquire := c.Acquire
	if wait {
		acquire = c.Wait
	}
	return bounded(call, func(ctx context.Context) error {
		seat, err := acquire(ctx)
		if err == nil {
			*out = newResult(C.seatlease_seat{handle: C.uintptr_t(cgo.NewHandle(seat))})
		}
		return err
	})
}

//export goSeatHeld
func goSeatHeld(handle C.uintptr_t) C.bool {
	return valueOf[*client.Seat](handle).Status().State != client.Ended
}

//export goLeaseHas
func goLeaseHas(handle C.uintptr_t, entitlement *C.char) C.bool {
	return C.bool(valueOf[*client.Seat](handle).Lease().Has(C.GoString(entitlement)))
}

//export goSeatStatus
func goSeatStatus(handle C.uintptr_t) *C.seatlease_status {
	return newStatus(valueOf[*client.Seat](handle).Status())
}

//export goSeatInUse
func goSeatInUse(handle C.uintptr_t) *C.seatlease_error {
	return newError(valueOf[*client.Seat](handle).InUse())
}

//export goSeatAwaitEnd
func goSeatAwaitEnd(handle C.uintptr_t, call *C.seatlease_call) *C.seatlease_error {
	held := valueOf[*client.Seat](handle).Context()
	return bounded(call, func(ctx context.Context) error {
		select {
		case <-held.Done():
		case <-ctx.Done():
		}
		if held.Err() == nil && errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		return context.Cause(held)
	})
}

//export goSeatClose
func goSeatClose(handle C.uintptr_t) *C.seatlease_error {
	return newError(valueOf[*client.Seat](handle).Close())
}

//export goSeatFree
func goSeatFree(handle C.uintptr_t) {
	_ = valueOf[*client.Seat](handle).Close() // If the release fails, the lease lapses by itself.
	cgo.Handle(handle).Delete()
}
