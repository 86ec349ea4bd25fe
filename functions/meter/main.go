// Command meter is the Lambda function behind the routes under /v1/meters.
package main

import "github.com/seatlease/seatlease/internal/host/function"

func main() { function.Start(function.Meter) }
