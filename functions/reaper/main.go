// Command reaper is the Lambda function that ends lapsed leases and delivers webhooks, once a minute.
package main

import "github.com/seatlease/seatlease/internal/host/function"

func main() { function.Start(function.Reaper) }
