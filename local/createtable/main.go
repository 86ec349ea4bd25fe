// Command createtable creates the table named by SEATLEASE_TABLE, which
// `sam local` does not do. The AWS SDK's own settings say where.
package main

import (
	"context"
	"log"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/seatlease/seatlease/internal/host/settings"
	"github.com/seatlease/seatlease/internal/table/dynamo"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	name, err := settings.Required(settings.Table)
	if err != nil {
		return err
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return err
	}
	return dynamo.New(cfg, name).Create(ctx)
}
