package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/seatlease/seatlease/internal/license"
)

const (
	// sendTimeout is short enough for a test event to fail within its own request.
	sendTimeout = 8 * time.Second

	// maxAnswerBytes are read only so that the connection can be used again.
	maxAnswerBytes = 64 << 10
)

// SendTest sends an event at once, and stores nothing. It returns why that failed, if it did.
func (w *Webhooks) SendTest(ctx context.Context, hook Webhook) (failure string) {
	return w.send(ctx, hook, w.newEvent(Test, license.License{}, Data{}).delivery())
}

// send posts a delivery, signed as the Standard Webhooks specification says. It returns
// why that failed, if it did. Nothing of the answer is kept but its status.
func (w *Webhooks) send(ctx context.Context, hook Webhook, d Delivery) (failure string) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	req, requestErr := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, strings.NewReader(d.Body))
	key, keyErr := base64.StdEncoding.DecodeString(hook.Secret)
	if requestErr != nil || keyErr != nil {
		return "the stored webhook is damaged; delete it and create it again"
	}
	timestamp, mac := strconv.FormatInt(w.Now().Unix(), 10), hmac.New(sha256.New, key)
	mac.Write([]byte(d.EventID + "." + timestamp + "." + d.Body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "Seatlease")
	req.Header.Set("Webhook-Id", d.EventID)
	req.Header.Set("Webhook-Timestamp", timestamp)
	req.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	client := http.Client{Transport: w.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer within %v", sendTimeout)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprintf("%.200v", failed.Err) // The address is left out, since it may hold a credential.
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, maxAnswerBytes)
	switch resp.StatusCode / 100 {
	case 2:
		return ""
	case 3:
		return fmt.Sprintf("HTTP %d, and redirects are not followed", resp.StatusCode)
	}
	return fmt.Sprintf("HTTP %d", resp.StatusCode)
}
