package function

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/seatlease/seatlease/internal/backup"
	"github.com/seatlease/seatlease/internal/host"
	"github.com/seatlease/seatlease/internal/host/settings"
	"github.com/seatlease/seatlease/internal/metrics"
	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/table/dynamo"
)

// needs are the secrets that a function's role lets it read.
type needs struct {
	signingSecret, adminToken bool
}

// metricsStack is the variable that switches metrics on. It holds the stack's name.
const metricsStack = "SEATLEASE_METRICS_STACK"

// newFunction builds a service, and makes a function of it.
func newFunction(ctx context.Context, secrets needs, handle func(host.Service) lambda.Handler) (lambda.Handler, error) {
	cfg, err := newConfig(ctx, secrets)
	if err != nil {
		return nil, err
	}
	stack := os.Getenv(metricsStack)
	if stack == "" {
		return handle(host.New(cfg)), nil
	}
	recorder := &metrics.CloudWatch{Stack: stack}
	cfg.Metrics = recorder
	return measured{handle(host.New(cfg)), recorder}, nil
}

// measured writes an invocation's metrics before it returns, because the process
// is frozen afterwards.
type measured struct {
	handler  lambda.Handler
	recorder *metrics.CloudWatch
}

func (m measured) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	out, err := m.handler.Invoke(ctx, event)
	_ = m.recorder.Flush(os.Stdout) // a lost measure must not lose the answer
	return out, err
}

func newConfig(ctx context.Context, secrets needs) (host.Config, error) {
	tableName, tableErr := settings.Required(settings.Table)
	logOptions, logErr := settings.LogOptions()
	awsConfig, awsErr := config.LoadDefaultConfig(ctx)
	if err := errors.Join(tableErr, logErr, awsErr); err != nil {
		return host.Config{}, err
	}
	cfg := host.Config{
		Table:   dynamo.New(awsConfig, tableName),
		Keyring: signing.NewKeyring(),
		Log:     slog.New(slog.NewJSONHandler(os.Stderr, logOptions)),
	}

	// A cold start waits for one round of calls.
	var calls sync.WaitGroup
	var secretErr, tokenErr error
	if secrets.signingSecret {
		calls.Go(func() {
			var secret string
			if secret, secretErr = readSecret(ctx, awsConfig, settings.SigningSecret); secretErr == nil {
				cfg.Keyring, secretErr = settings.Keyring(secret)
				// A function cannot tell whether applications pin such a key, so it only warns.
				if doubt := cmp.Or(settings.FindComment(settings.SigningSecret, secret), settings.FindNote(settings.SigningSecret, secret)); doubt != nil {
					cfg.Log.Warn(doubt.Error())
				}
			}
		})
	}
	if secrets.adminToken {
		calls.Go(func() { cfg.AdminToken, tokenErr = readSecret(ctx, awsConfig, settings.AdminToken) })
	}
	name, formatErr := backup.Open(ctx, cfg.Table)
	calls.Wait()
	cfg.Name = name
	return cfg, errors.Join(secretErr, tokenErr, formatErr)
}

// hasSecret reports whether [readSecret] has anywhere to look.
func hasSecret(name string) bool { return os.Getenv(name+"_ARN") != "" || os.Getenv(name) != "" }

// readSecret reads the plain variable only if name_ARN is empty. The template
// always sets the ARN, so a deployed function cannot run on a development secret.
func readSecret(ctx context.Context, cfg aws.Config, name string) (string, error) {
	source := name + "_ARN"
	arn := os.Getenv(source)
	if arn == "" {
		secret, err := settings.Secret(name)
		if err != nil {
			return "", fmt.Errorf("%s is not set, and %w", source, err)
		}
		return secret, nil
	}
	out, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &arn})
	if err != nil {
		return "", fmt.Errorf("reading the secret at %s: %w", source, err)
	}
	return settings.CheckSecret("the secret at "+source, aws.ToString(out.SecretString))
}
