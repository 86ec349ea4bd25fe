//go:build cgo && linux

// This is libseatlease, which gives pkg/client to C. Build it with the Makefile one folder up.
//
// seatlease.c has the functions of seatlease.h, and calls those that are exported here once it
// has checked their arguments. Each of these returns nil or an error that the caller then owns.
package main

// #cgo CFLAGS: -std=c99
// #include "internal.h"
import "C"

import (
	"context"
	"math"
	"runtime/cgo"
	"time"
)

func main() {}

// valueOf returns what a C object's handle stands for.
func valueOf[T any](handle C.uintptr_t) T { return cgo.Handle(handle).Value().(T) }

// duration saturates, since INT64_MAX is how C says "for ever".
func duration(count C.int64_t, unit time.Duration) time.Duration {
	most := math.MaxInt64 / unit
	return max(-most, min(time.Duration(count), most)) * unit
}

// cancelSwitch is behind a seatlease_cancel.
type cancelSwitch struct {
	ctx     context.Context
	trigger context.CancelFunc
}

//export goCancelNew
func goCancelNew() *C.seatlease_cancel {
	ctx, trigger := context.WithCancel(context.Background())
	return newResult(C.seatlease_cancel{handle: C.uintptr_t(cgo.NewHandle(cancelSwitch{ctx, trigger}))})
}

//export goCancelTrigger
func goCancelTrigger(handle C.uintptr_t) { valueOf[cancelSwitch](handle).trigger() }

//export goCancelFree
func goCancelFree(handle C.uintptr_t) { cgo.Handle(handle).Delete() }

// bounded does some work within a call's limits.
func bounded(call *C.seatlease_call, work func(context.Context) error) *C.seatlease_error {
	ctx := context.Background()
	if call.cancel != nil {
		ctx = valueOf[cancelSwitch](call.cancel.handle).ctx
	}
	if call.timeout_ms > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, duration(call.timeout_ms, time.Millisecond))
		defer stop()
	}
	return newError(work(ctx))
}
