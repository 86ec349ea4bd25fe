package cost

// List prices in us-east-1, in dollars, from secondary sources.
const (
	perWriteUnit   = 0.625 / 1e6
	perReadUnit    = 0.125 / 1e6
	perRequest     = 1.00 / 1e6
	perInvocation  = 0.20 / 1e6
	perGBSecond    = 0.0000133334 // on arm64
	perSecretMonth = 0.40
)

// How long a function runs is assumed, not measured.
const (
	secondsPerInvocation = 0.005
	secondsPerCall       = 0.010
)

// Bill is dollars, by service.
type Bill struct {
	Gateway, Lambda, DynamoDB, Secrets float64
}

// Total returns the sum over the services.
func (b Bill) Total() float64 { return b.Gateway + b.Lambda + b.DynamoDB + b.Secrets }

// Stack is what the prices depend on in template.yaml.
type Stack struct {
	MemoryMB int
	Secrets  int
}

// Price returns the bill for some usage.
func (s Stack) Price(u Usage) Bill {
	seconds := u.Invocations*secondsPerInvocation + u.Calls*secondsPerCall
	return Bill{
		Gateway:  u.Requests * perRequest,
		Lambda:   u.Invocations*perInvocation + seconds*float64(s.MemoryMB)/1024*perGBSecond,
		DynamoDB: u.Reads*perReadUnit + (u.Writes+u.IndexWrites)*perWriteUnit,
	}
}

// Month returns the bill for a month with that usage, and with what costs even unused.
func (s Stack) Month(u Usage) Bill {
	bill := s.Price(u)
	bill.Secrets = float64(s.Secrets) * perSecretMonth
	return bill
}
