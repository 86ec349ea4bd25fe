//go:build unix

package conformance

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/expect"
)

// faults is what a client does on a bad network, and when its process is stopped.
var faults = scenarios{
	"a short outage goes unnoticed": func(w *world) {
		d := w.seated(15)
		w.proxy.set(first(2, down))
		d.awaitChange("state=troubled", "kind=unavailable")
		d.do("status").ok("held=true")
		d.awaitChange("state=held")
		d.neverLapsed()
	},
	"a long outage lapses and recovers": func(w *world) {
		d := w.seated(4)
		w.proxy.set(down)
		d.awaitChange("state=lapsed")
		d.do("status").ok("state=lapsed", "held=true")
		w.awaitUsed(w.Server, 0)
		w.proxy.set(none)
		d.awaitChange("state=held")
		w.awaitUsed(w.Server, 1)
		expect.Equal(w.t, d.reported("lost"), false)
	},
	"an outage beyond the grace period ends the seat": func(w *world) {
		d := w.seated(4, "grace=2")
		w.proxy.set(silent)
		d.awaitChange("state=lapsed")
		d.awaitEnd("lapsed")
	},
	"a stopped process wakes to find its seat free": func(w *world) {
		d := w.seated(4, "grace=6")
		d.signal(syscall.SIGSTOP)
		time.Sleep(11 * time.Second) // This outlasts the grace period too, which must begin only on waking.
		d.signal(syscall.SIGCONT)
		d.awaitChange("state=lapsed")
		d.awaitChange("state=held")
		w.awaitUsed(w.Server, 1)
	},
	"a stopped process wakes to find its seat taken": func(w *world) {
		d := w.seated(4)
		d.signal(syscall.SIGSTOP)
		w.awaitUsed(w.Server, 0)
		w.Change(w.license, `{"ttl_seconds":600}`)
		eventually(w.t, "the seat to come free", func() bool { return w.Checkout(w.license, "bob").Status == 201 })
		d.signal(syscall.SIGCONT)
		d.awaitEnd("no_seats")
		w.awaitUsed(w.Server, 1)
	},
	"lost answers take no second seat": func(w *world) {
		w.sell(5, 600)
		w.proxy.set(first(2, afterService(reply(504, "Gateway Timeout"))))
		w.start().acquire().ok()
		if used := w.Show(w.license).Used; used != 1 {
			w.t.Errorf("one acquire took %d seats", used)
		}
	},
	"giving up releases a seat whose answer was lost": func(w *world) {
		w.sell(1, 600)
		w.proxy.set(first(1, afterService(silent)))
		w.start().acquire("timeout=4").fails("unavailable")
		w.awaitUsed(w.Server, 0)
		expect.Equal(w.t, w.Show(w.license).Checkouts, 1)
	},
	"closing does not hang on a dead network": func(w *world) {
		d := w.seated(600)
		w.proxy.set(silent)
		d.do("close") // It may report that the release failed.
		d.exitsAtOnce()
	},
	"a dead connection is replaced": func(w *world) {
		d := w.seated(15)
		var once sync.Once
		var dead string
		w.proxy.set(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
			if once.Do(func() { dead = r.RemoteAddr }); r.RemoteAddr == dead {
				silent(w, r, service)
			}
			service.ServeHTTP(w, r)
		})
		d.awaitChange("state=troubled")
		d.awaitChange("state=held")
		d.neverLapsed()
	},
	"an answer that never ends is given up": func(w *world) {
		d := w.seated(15)
		w.proxy.set(first(1, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			for r.Context().Err() == nil {
				_, _ = w.Write([]byte(" ")) // A failure ends the context.
				w.(http.Flusher).Flush()
				time.Sleep(200 * time.Millisecond)
			}
		}))
		d.awaitChange("state=troubled")
		d.awaitChange("state=held")
		d.neverLapsed()
	},
	"a slow answer does not extend the lease": func(w *world) {
		const ttl, delay = 10 * time.Second, 7 * time.Second
		w.sell(1, int(ttl.Seconds()))
		w.proxy.set(func(to http.ResponseWriter, r *http.Request, service http.Handler) {
			w.proxy.set(down)
			granted := record(r, service)
			time.Sleep(delay)
			play(to, granted)
		})
		d := w.start()
		d.acquire().ok()
		d.awaitChange("state=lapsed")
		if time.Since(w.proxy.got(checkout)[0].at) >= ttl+delay-time.Second {
			w.t.Error("the lease was counted from its answer, and not from its request")
		}
	},
	"a replayed answer extends nothing": func(w *world) {
		d := w.seated(6, "grace=2")
		var once sync.Once
		var recorded *httptest.ResponseRecorder
		w.proxy.set(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
			once.Do(func() { recorded = record(r, service) })
			play(w, recorded)
		})
		d.awaitChange("state=troubled", "kind=invalid_token")
		d.awaitEnd("lapsed")
	},
	"Retry-After is obeyed": func(w *world) {
		w.sell(1, 60)
		d := w.start()
		// The date is compared with the answer's own, since the local clock may be wrong.
		for i, after := range []string{"6", "Mon, 01 Jan 2001 00:00:06 GMT"} {
			w.proxy.set(first(1, reply(503, "Try later", "Retry-After", after, "Date", "Mon, 01 Jan 2001 00:00:00 GMT")))
			d.acquire().ok()
			d.do("close").ok()
			if tries := w.proxy.got(checkout)[2*i:]; tries[1].at.Sub(tries[0].at) < 6*time.Second {
				w.t.Errorf("told to retry after %s, it came back in %v", after, tries[1].at.Sub(tries[0].at))
			}
		}
	},
	"another call's Retry-After stops no heartbeat": func(w *world) {
		d := w.seated(6)
		w.proxy.set(only(other, reply(503, "Try later", "Retry-After", "300")))
		d.do("pool").fails("unavailable")
		w.proxy.awaitHeartbeats(2)
		d.neverLapsed()
	},
	"a lost lease's lifetime still cuts the back-off": func(w *world) {
		d := w.seated(4, "grace=600")
		w.proxy.set(down)
		w.awaitUsed(w.Server, 0)
		w.proxy.set(only(checkout, down))
		w.proxy.await(checkout, 5)
		w.proxy.set(none)
		d.awaitChange("state=held")
	},
	"retries back off": func(w *world) {
		w.sell(1, 60)
		w.proxy.set(reply(500, "Oops"))
		w.start().acquire("timeout=6").fails("unavailable")
		// There is time for six tries, and for two more that look for a lease to release.
		if tries := len(w.proxy.got(checkout)); tries < 2 || tries > 8 {
			w.t.Errorf("it made %d tries in 6 s", tries)
		}
	},
}

// passingFailures has a scenario for each answer that says nothing about the license.
func passingFailures() scenarios {
	const asProblem = "application/problem+json"
	all := scenarios{}
	for name, answer := range map[string]fault{
		"a proxy's 403":           reply(403, "<h1>Forbidden</h1>"),
		"a portal's 200":          reply(200, "<h1>Sign in</h1>"),
		"a portal's JSON":         reply(200, `{"id":7,"token":["x"]}`, "Content-Type", "application/json"),
		"a gateway's 429":         reply(429, `{"message":"Too Many Requests"}`, "Retry-After", "1"),
		"another server's code":   reply(403, `{"status":403,"code":"license_suspended"}`, "Content-Type", asProblem),
		"a code from the future":  reply(403, `{"status":403,"code":"new_refusal","detail":"No.","request_id":"r"}`, "Content-Type", asProblem),
		"a request that was slow": reply(408, `{"status":408,"code":"invalid_request","detail":"Slow.","request_id":"r"}`, "Content-Type", asProblem),
		"a redirect":              reply(307, "", "Location", "/elsewhere"),
	} {
		all[name+" is a passing failure"] = func(w *world) {
			w.proxy.set(first(1, answer))
			d := w.seated(12)
			w.proxy.set(first(1, answer))
			d.awaitChange("state=troubled", "kind=unavailable")
			d.awaitChange("state=held")
			d.neverLapsed()
			expect.Equal(w.t, len(w.proxy.got(other)), 0)
		}
	}
	return all
}
