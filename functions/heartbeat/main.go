// Command heartbeat is the Lambda function behind POST /v1/leases/{id}/heartbeat.
package main

import "github.com/seatlease/seatlease/internal/host/function"

func main() { function.Start(function.Heartbeat) }
