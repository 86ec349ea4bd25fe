// Command checkout is the Lambda function behind POST /v1/leases.
package main

import "github.com/seatlease/seatlease/internal/host/function"

func main() { function.Start(function.Checkout) }
