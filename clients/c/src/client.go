//go:build cgo && unix

package main

// #include "internal.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime/cgo"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/seatlease/seatlease/pkg/client"
	"github.com/seatlease/seatlease/pkg/lease"
)

// cClient is behind a seatlease_client. Its seats keep it alive after C has freed that.
type cClient struct {
	*client.Client
	freed    atomic.Bool
	callback sync.Mutex // It is held while the application's callback runs.
}

//export goClientNew
func goClientNew(options *C.seatlease_options, userData C.uintptr_t, out **C.seatlease_client) *C.seatlease_error {
	configured, err := readOptions(options)
	if err != nil {
		return newError(err)
	}
	c := &cClient{Client: configured}
	handle := C.uintptr_t(cgo.NewHandle(c))
	if onChange := options.on_change; onChange != nil {
		c.OnChange = func(status client.Status) {
			c.callback.Lock()
			defer c.callback.Unlock()
			if !c.freed.Load() {
				C.sl_deliver(handle, onChange, newStatus(status), userData)
			}
		}
	}
	*out = newResult(C.seatlease_client{handle: handle})
	return nil
}

func readOptions(options *C.seatlease_options) (*client.Client, error) {
	c := &client.Client{
		PublicKeys: C.GoString(options.public_keys),
		Product:    C.GoString(options.product),
		Key:        C.GoString(options.key),
		Features:   map[string]int{},
		Holder:     C.GoString(options.holder),
		BuildDate:  C.GoString(options.build_date),
		Grace:      duration(options.grace_ms, time.Millisecond),
		BorrowFile: C.GoString(options.borrow_file),
		MachineID:  C.GoString(options.machine_id),
	}
	if urls := C.GoString(options.urls); urls != "" {
		c.URLs = strings.Split(urls, ",")
	} else if c.BorrowFile == "" {
		return nil, errors.New("options->urls is empty")
	}
	// Go takes no product to mean any, which a field that was forgotten must not do.
	if c.Product == "" {
		return nil, errors.New("options->product is empty")
	}
	if _, err := lease.ParseKeys(c.PublicKeys); err != nil {
		return nil, fmt.Errorf("options->public_keys: %w", err)
	}
	for _, feature := range unsafe.Slice(options.features, options.feature_count) {
		name := C.GoString(feature.name)
		if _, twice := c.Features[name]; twice {
			return nil, fmt.Errorf("%w: options->features names %q twice", client.ErrInvalidRequest, name)
		}
		c.Features[name] = int(feature.seats)
	}
	return c, nil
}

//export goClientFree
func goClientFree(handle C.uintptr_t, fromCallback C.bool) {
	c := valueOf[*cClient](handle)
	c.freed.Store(true)
	if !fromCallback {
		c.callback.Lock()
		defer c.callback.Unlock()
	}
	cgo.Handle(handle).Delete()
}

//export goPool
func goPool(handle C.uintptr_t, call *C.seatlease_call, out **C.seatlease_pool) *C.seatlease_error {
	return bounded(call, func(ctx context.Context) error {
		pool, err := valueOf[*cClient](handle).Pool(ctx)
		if err == nil {
			*out = newPool(pool)
		}
		return err
	})
}

//export goCharge
func goCharge(handle C.uintptr_t, usage *C.seatlease_usage, call *C.seatlease_call, out **C.seatlease_credits) *C.seatlease_error {
	return bounded(call, func(ctx context.Context) error {
		receipt, err := valueOf[*cClient](handle).Charge(ctx, client.Usage{
			Meter:          C.GoString(usage.meter),
			Amount:         int64(usage.amount),
			DedupeKey:      C.GoString(usage.dedupe_key),
			IdempotencyKey: C.GoString(usage.idempotency_key),
			CostMicros:     int64(usage.cost_micros),
		})
		if err == nil && out != nil {
			*out = newCredits(receipt)
		}
		return err
	})
}

//export goBalance
func goBalance(handle C.uintptr_t, meter *C.char, call *C.seatlease_call, out **C.seatlease_credits) *C.seatlease_error {
	return bounded(call, func(ctx context.Context) error {
		balance, err := valueOf[*cClient](handle).Balance(ctx, C.GoString(meter))
		if err == nil {
			*out = newCredits(client.Receipt{Balance: balance})
		}
		return err
	})
}

//export goBorrow
func goBorrow(handle C.uintptr_t, seconds C.int64_t, call *C.seatlease_call, out **C.seatlease_lease) *C.seatlease_error {
	return bounded(call, func(ctx context.Context) error {
		loan, err := valueOf[*cClient](handle).Borrow(ctx, duration(seconds, time.Second))
		if err == nil && out != nil {
			*out = newLease(loan)
		}
		return err
	})
}

//export goReturn
func goReturn(handle C.uintptr_t, call *C.seatlease_call) *C.seatlease_error {
	return bounded(call, valueOf[*cClient](handle).Return)
}
